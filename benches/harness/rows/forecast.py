"""Throughput and latency of forecasts from windows that are sent as JSON."""

import json
import math
from functools import partial
from pathlib import Path
from typing import Any

from .. import BenchError, wrk
from ..bench import Bench, say
from ..report import Comparison
from ..server import Server

_PATH = "/api/v1/emission/forecasts"
_WINDOW, _WINDOWS_A_PART = 10, 100
_STATISTICS = ("mean", "std", "min", "max", "q1", "q3")
_FIELDS = (*_STATISTICS, "layer", "section", "x_mm", "y_mm", "scan_angle_deg")
_SETTINGS = ("power_w", "speed_mm_s", "hatch_mm")
# In the sensor's unit, of which a mean has about 1,000. The peer computes partly in 64-bit floats.
_TOLERANCE = 0.01


def measure(bench: Bench) -> list[Comparison]:
    with bench.emission_peer() as peer, bench.meltwatch() as ours:
        bodies = _write_bodies(ours, bench.emission_dataset, bench.folder / "windows")
        for body in bodies:
            _check_agreement(ours, peer, body)
        say(f"Forecast: both sides agree on {len(bodies)} windows")
        load_ours, load_peer = (partial(wrk.post, side.url + _PATH, bodies) for side in (ours, peer))
        for warm_up in (load_ours, load_peer):
            warm_up(16, 1)
        rates = bench.in_turn(
            lambda: load_ours(16, bench.seconds).per_second, lambda: load_peer(16, bench.seconds).per_second
        )
        latencies = bench.in_turn(
            lambda: load_ours(1, bench.seconds).p99_ms, lambda: load_peer(1, bench.seconds).p99_ms
        )
    return [
        Comparison("Forecast, 16 connections, against FastAPI", "req/s", rates, target=4),
        Comparison(
            "Forecast, p99 at 1 connection, against FastAPI", "ms", latencies, target=2, lower_is_better=True
        ),
    ]


def _write_bodies(ours: Server, dataset: str, folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    home, bodies = f"/api/v1/datasets/{dataset}", []
    for part in json.loads(ours.request(f"{home}/parts"))["parts"]:
        page = ours.request(f"{home}/sections?part={part['part']}&limit={_WINDOW * _WINDOWS_A_PART}")
        sections = [{field: section[field] for field in _FIELDS} for section in json.loads(page)["items"]]
        for end in range(_WINDOW, len(sections) + 1, _WINDOW):
            window = {"sections": sections[end - _WINDOW : end], **{name: part[name] for name in _SETTINGS}}
            bodies.append(folder / f"{part['part']}-{end}.json")
            bodies[-1].write_text(json.dumps(window, separators=(",", ":")))
    return bodies


def _check_agreement(ours: Server, peer: Server, body: Path) -> None:
    mine, theirs = (json.loads(side.request(_PATH, body.read_bytes())) for side in (ours, peer))
    pairs = zip(_numbers(mine), _numbers(theirs), strict=True)
    if mine["model"]["sha256"] != theirs["model"]["sha256"] or not all(
        math.isclose(*pair, abs_tol=_TOLERANCE) for pair in pairs
    ):
        raise BenchError(
            f"the forecasts from {body.name} differ. Does benches/peer/forecaster.py "
            f"still mirror src/emission/?\nMeltwatch: {mine}\nPeer: {theirs}"
        )


def _numbers(answer: dict[str, Any]) -> list[float]:
    return [side[name] for side in (answer, answer["low"], answer["high"]) for name in _STATISTICS]
