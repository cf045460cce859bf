"""What the rows share. Each part is set up when a row first asks for it."""

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from . import BenchError, postgres, processes, server
from .server import Server

BENCHES = Path(__file__).resolve().parent.parent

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

    def client(self, ours: Server, *arguments: str | Path) -> str:
        """Runs a client command, and returns the finished resource as JSON."""
        return processes.output([self.binary, *arguments, "--json", "--url", ours.url])

    def meltwatch(self) -> AbstractContextManager[Server]:
        port = server.free_port()
        command: processes.Command = [
            *(self.binary, "serve", "--listen", f"127.0.0.1:{port}", "--device", "cpu"),
            *("--data-dir", self.folder / "meltwatch", "--database-url", self.database_url),
        ]
        return server.running(command, port, self.folder / "meltwatch.log")

    def peer(self) -> AbstractContextManager[Server]:
        model, port, kept = self.porosity_model, server.free_port(), self.folder / "peer"
        kept.mkdir(exist_ok=True)
        command: processes.Command = [
            *(sys.executable, "-m", "peer", "--port", str(port), "--model", model),
            *("--database-url", self.database_url, "--kept", kept),
        ]
        # Otherwise glibc returns each large array to the kernel, and faults it in again for the next frame.
        keep_memory = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
        return server.running(command, port, self.folder / "peer.log", keep_memory)
