"""What the rows share. Each part is set up when a row first asks for it."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from . import BenchError, builds, postgres, processes, server
from .builds import Build
from .server import Server

BENCHES = Path(__file__).resolve().parent.parent
# Otherwise glibc returns each of the peer's large arrays to the kernel, and faults the next one in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}

T = TypeVar("T")


def say(progress: str) -> None:
    print(progress, file=sys.stderr)


def real_data(name: str) -> Path:
    root = os.environ.get("MELTWATCH_REAL_DATA")
    if not root:
        raise BenchError(f"MELTWATCH_REAL_DATA is not set: point it at the folder that holds {name}/")
    if not Path(root, name).is_dir():
        raise BenchError(f"MELTWATCH_REAL_DATA is {root}, which holds no folder {name}")
    return Path(root, name).resolve()


@dataclass
class Bench:
    binary: Path
    rounds: int
    seconds: int
    folder: Path
    cleanup: ExitStack

    def in_turn(self, ours: Callable[[], T], peer: Callable[[], T]) -> list[tuple[T, T]]:
        """Our figure and the peer's for each round. Who goes first alternates, against drift."""
        pairs = []
        for number in range(self.rounds):
            if number % 2:
                theirs = peer()
                pairs.append((ours(), theirs))
            else:
                pairs.append((ours(), peer()))
        return pairs

    @cached_property
    def database_url(self) -> str:
        """One server for both sides, with the peer's tables in the schema `peer`."""
        url = self.cleanup.enter_context(postgres.running(self.folder))
        postgres.query(url, (BENCHES / "peer" / "schema.sql").read_text())
        return url

    @cached_property
    def porosity_model(self) -> Path:
        """The ONNX file of the default model, which is trained on the real frames and promoted."""
        data, file = real_data("lens-thin-wall"), self.folder / "porosity.onnx"
        say("Importing the frames and training the default porosity model")
        with self.meltwatch() as ours:
            labels = data / "thermal-porosity-table.csv"
            self.client(ours, "import", "frames", "wall", data / "frames.zip", "--labels", labels)
            self.client(ours, "train", "porosity", "--dataset", "wall", "--promote")
            file.write_bytes(ours.request("/api/v1/models/porosity/versions/1/file"))
        return file

    @cached_property
    def emission_dataset(self) -> str:
        """The name of a small simulated build, which is imported."""
        build = self.simulate("training", parts=4, layers=12, seed=0)
        with self.meltwatch() as ours:
            self.import_build(ours, "training", build)
        return "training"

    @cached_property
    def emission_model(self) -> Path:
        """The ONNX file of the default model, which is promoted. More epochs would not change its speed."""
        dataset, file = self.emission_dataset, self.folder / "emission.onnx"
        say("Training the default emission model")
        with self.meltwatch() as ours:
            options = ("--dataset", dataset, "--set", "fit.epochs=2", "--promote", "--force")
            run = self.client(ours, "train", "emission", *options)
            file.write_bytes(ours.request(f"/api/v1/models/emission/versions/{run['model_version']}/file"))
        return file

    def simulate(self, name: str, parts: int, layers: int, seed: int) -> Build:
        say(f"Simulating {layers} layers of {parts} parts")
        return builds.simulate(self.binary, self.folder / "builds" / name, parts, layers, seed)

    def import_build(self, ours: Server, dataset: str, build: Build) -> Any:
        return self.client(
            ours, "import", "emission", dataset, build.folder, "--parameters", build.parameters
        )

    def client(self, ours: Server, *arguments: str | Path) -> Any:
        """Runs a client command, and returns the finished resource."""
        return json.loads(processes.output([self.binary, *arguments, "--json", "--url", ours.url]))

    def peer_job(self, module: str, *arguments: str | Path) -> Any:
        """Runs one of the peer's programs to its end, and returns what it reports."""
        command: processes.Command = [sys.executable, "-m", f"peer.{module}", *arguments]
        return json.loads(processes.output(command, variables=_KEEP_MEMORY))

    def meltwatch(self) -> AbstractContextManager[Server]:
        port = server.free_port()
        command: processes.Command = [
            *(self.binary, "serve", "--listen", f"127.0.0.1:{port}", "--device", "cpu"),
            *("--data-dir", self.folder / "meltwatch", "--database-url", self.database_url),
        ]
        return server.running(command, port, self.folder / "meltwatch.log")

    def porosity_peer(self, csv_reader: str = "numpy") -> AbstractContextManager[Server]:
        kept = self.folder / "peer"
        kept.mkdir(exist_ok=True)
        return self._peer(
            *("porosity", "--model", self.porosity_model, "--csv-reader", csv_reader),
            *("--database-url", self.database_url, "--kept", kept),
        )

    def emission_peer(self) -> AbstractContextManager[Server]:
        return self._peer("emission", "--model", self.emission_model)

    def _peer(self, *arguments: str | Path) -> AbstractContextManager[Server]:
        port = server.free_port()
        command: processes.Command = [sys.executable, "-m", "peer", "--port", str(port), *arguments]
        return server.running(command, port, self.folder / f"peer-{port}.log", _KEEP_MEMORY)
