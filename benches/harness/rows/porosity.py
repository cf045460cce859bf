"""Throughput and latency of porosity verdicts, for each kind of frame."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .. import BenchError, frames, postgres, wrk
from ..bench import Bench, real_data, say
from ..report import Comparison
from ..server import Server

_PATH = "/api/v1/porosity/predictions"
_OURS, _PEERS = "public.verdicts", "peer.verdicts"
# Both sides compute in 32-bit floats, but sum in different orders.
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Workload:
    name: str
    encode: Callable[[bytes], bytes]
    target: float
    path: str = _PATH
    reader: str = "numpy"
    """What the fastest peer decodes these frames with."""

    def measure(self, bench: Bench) -> list[Comparison]:
        bodies = self._write_bodies(bench.folder / "bodies")
        with bench.porosity_peer() as peer, bench.meltwatch() as ours:
            lines = [self._throughput(bench, ours, peer, self.reader, bodies)]
            latencies = bench.in_turn(
                lambda: self._load(bench, ours, _OURS, bodies, 1, bench.seconds).p99_ms,
                lambda: self._load(bench, peer, _PEERS, bodies, 1, bench.seconds).p99_ms,
            )
        if self.reader == "numpy":
            with bench.porosity_peer("polars") as peer, bench.meltwatch() as ours:
                lines.append(self._throughput(bench, ours, peer, "polars", bodies))
        name = f"{self.name}, p99 at 1 connection, against FastAPI with {self.reader}"
        return [*lines, Comparison(name, "ms", latencies, target=2, lower_is_better=True)]

    def _throughput(
        self, bench: Bench, ours: Server, peer: Server, reader: str, bodies: list[Path]
    ) -> Comparison:
        flagged = sum(self._agreed_label(ours, peer, body) != "good" for body in bodies)
        say(f"{self.name}, {reader}: both sides agree on {len(bodies)} frames, and flag {flagged}")
        load_ours = partial(self._load, bench, ours, _OURS, bodies, 16)
        load_peer = partial(self._load, bench, peer, _PEERS, bodies, 16)
        for warm_up in (load_ours, load_peer):
            warm_up(1)
        rates = bench.in_turn(
            lambda: load_ours(bench.seconds).per_second, lambda: load_peer(bench.seconds).per_second
        )
        name = f"{self.name}, 16 connections, against FastAPI with {reader}"
        return Comparison(name, "req/s", rates, self.target)

    def _write_bodies(self, folder: Path) -> list[Path]:
        files = frames.sample(real_data("lens-thin-wall"))
        folder.mkdir(exist_ok=True)
        for name, file in files.items():
            (folder / name).write_bytes(self.encode(file))
        return [folder / name for name in files]

    def _agreed_label(self, ours: Server, peer: Server, body: Path) -> str:
        mine, theirs = (json.loads(side.request(self.path, body.read_bytes())) for side in (ours, peer))
        if not _agree(mine, theirs):
            raise BenchError(
                f"{self.name}: the verdicts on {body.name} differ. Does benches/peer/preprocessing.py "
                f"still mirror src/porosity/?\nMeltwatch: {mine}\nPeer: {theirs}"
            )
        return str(mine["label"])

    def _load(
        self, bench: Bench, server: Server, table: str, bodies: list[Path], connections: int, seconds: int
    ) -> wrk.Load:
        count = partial(postgres.query, bench.database_url, f"select count(*) from {table}")
        before = int(count())
        load = wrk.post(server.url + self.path, bodies, connections, seconds)
        # wrk counts only statuses from 400 up as errors. This catches any other reply that is no verdict.
        if (committed := int(count()) - before) < load.replies:
            raise BenchError(f"{table} gained {committed} rows for {load.replies} replies")
        return load


def _agree(ours: dict[str, Any], peer: dict[str, Any]) -> bool:
    return (
        all(ours[key] == peer[key] for key in ("label", "input_sha256"))
        and abs((ours["probability"] or 0) - (peer["probability"] or 0)) <= _TOLERANCE
        and all(
            math.isclose(ours["melt_pool"][key], value, abs_tol=0.01)
            for key, value in peer["melt_pool"].items()
        )
    )


FULL_CSV = Workload("752×480 CSV", frames.full_csv, target=5)
CROPPED_CSV = Workload("200×201 CSV", lambda file: file, target=5)
PNG = Workload(
    "224×224 PNG", frames.png, target=2, path=f"{_PATH}?min_c=0&max_c={frames.PNG_MAX_C}", reader="OpenCV"
)
