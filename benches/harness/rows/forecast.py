"""Throughput and latency of forecasts from windows that are sent as JSON."""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .. import BenchError, say, wrk
from ..bench import Bench, settings
from ..report import Comparison
from ..server import Server

_PATH = "/api/v1/emission/forecasts"
_WINDOW, _LAYERS_A_PART = 10, 4
_STATISTICS = ("mean", "std", "min", "max", "q1", "q3")
_FIELDS = (
    *_STATISTICS,
    "layer",
    "section",
    "x_mm",
    "y_mm",
    "scan_angle_deg",
    "next_expected",
    "layer_offset",
)
_SETTINGS = ("power_w", "speed_mm_s", "hatch_mm")
# In the sensor's unit, of which a mean has about 1,000. The peer computes partly in 64-bit floats.
_TOLERANCE = 0.01


def measure(bench: Bench) -> Iterator[Comparison]:
    return _compare(bench, "Forecast", bench.emission_model.file, _PATH, _WINDOW)


def measure_untuned(bench: Bench) -> Iterator[Comparison]:
    window, units = 23, 50
    model = bench.other_emission_model(*settings([f"window={window}", f"hidden_units={units}"]))
    name = f"Forecast from {window} sections by {units} units"
    return _compare(bench, name, model.file, f"{_PATH}?model={model.reference}", window)


def _compare(bench: Bench, name: str, model: Path, path: str, window: int) -> Iterator[Comparison]:
    with bench.peer("peer", "emission", "--model", model) as peer, bench.meltwatch() as ours:
        bodies = _write_bodies(ours, bench.emission_dataset, window, bench.folder / "windows")
        for body in bodies:
            _check_agreement(ours, peer, path, body)
        say(f"{name}: both sides agree on {len(bodies)} windows")
        load_ours, load_peer = (partial(wrk.post, side.url + path, bodies) for side in (ours, peer))
        rates = bench.warm_in_turn(
            lambda seconds: load_ours(16, seconds).per_second,
            lambda seconds: load_peer(16, seconds).per_second,
        )
        yield Comparison(f"{name}, 16 connections, against FastAPI", "req/s", rates, target=4)
        if window == _WINDOW:
            latencies = bench.in_turn(
                lambda: load_ours(1, bench.seconds).p99_ms, lambda: load_peer(1, bench.seconds).p99_ms
            )
            name = f"{name}, p99 at 1 connection, against FastAPI"
            yield Comparison(name, "ms", latencies, target=2, lower_is_better=True)


def _write_bodies(ours: Server, dataset: str, length: int, folder: Path) -> list[Path]:
    folder.mkdir(exist_ok=True)
    home, bodies = f"/api/v1/datasets/{dataset}", []
    for part in ours.call(f"{home}/parts")["parts"]:
        for layer in ours.call(f"{home}/layers?part={part['part']}")[-_LAYERS_A_PART:]:
            page = ours.call(f"{home}/sections?part={part['part']}&layer={layer['layer']}&limit=10000")
            sections = [_sent(section) for section in page["items"]]
            settings_sent = {name: part[name] for name in _SETTINGS}
            for end in range(length, len(sections) + 1, length):
                window = {"sections": sections[end - length : end], **settings_sent}
                bodies.append(folder / f"{part['part']}-{layer['layer']}-{end}.json")
                bodies[-1].write_text(json.dumps(window, separators=(",", ":")))
    return bodies


def _sent(section: dict[str, Any]) -> dict[str, Any]:
    return {field: section[field] for field in _FIELDS} | {"expected": {"mean": section["expected"]["mean"]}}


def _check_agreement(ours: Server, peer: Server, path: str, body: Path) -> None:
    mine, theirs = (json.loads(side.request(path, body.read_bytes())) for side in (ours, peer))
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
