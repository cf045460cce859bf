"""From a window as JSON to its forecast. Mirrors encoding.rs and recipe.rs of src/emission/."""

import hashlib
import struct
from math import cos, isfinite, pi, sin
from pathlib import Path

import msgspec
import numpy as np
import onnxruntime

from . import workers

_RADIANS = pi / 180
_START_SECTIONS = 10
_SETTINGS = ("power_w", "speed_mm_s", "energy_density_j_mm3")


class Expected(msgspec.Struct, gc=False):
    mean: float


class Section(msgspec.Struct, gc=False):
    mean: float
    std: float
    min: float
    max: float
    q1: float
    q3: float
    layer: int
    section: int
    x_mm: float
    y_mm: float
    scan_angle_deg: float
    expected: Expected
    next_expected: float
    layer_offset: float


class Window(msgspec.Struct, gc=False):
    sections: list[Section]
    power_w: float
    speed_mm_s: float
    hatch_mm: float = 0.1
    thickness_mm: float = 0.03


class Forecaster:
    def __init__(self, file: Path) -> None:
        self._session = workers.session(file)
        recipe = msgspec.json.decode(self._session.get_modelmeta().custom_metadata_map["meltwatch"])["recipe"]
        encoding, targets, interval = recipe["encoding"], recipe["targets"], recipe["interval"]
        if encoding["features"] != "all" or not encoding["guided"] or encoding["previous_layer"]:
            raise ValueError("the peer knows only the default model's encoding")

        self._length: int = encoding["window"]
        per_channel = [
            *zip(*encoding["bounds"], strict=True),
            *map(encoding["scaling"].get, ("mean", "gain")),
        ]
        # Arrays of one shape spare numpy the broadcasting, which at this size costs more than the sums.
        self._low, self._high, self._mean, self._gain = (
            np.array([per_channel] * self._length, "f").swapaxes(0, 1).copy()
        )
        self._channels = np.empty_like(self._low)
        self._pack = struct.Struct(f"{self._channels.size}f").pack_into
        # The session reads and writes these two arrays in place.
        self._inputs, self._outputs = np.empty((1, *self._low.T.shape), "f"), np.empty((1, 6), "f")
        self._inputs_by_step = self._inputs[0].T
        self._binding, share = self._session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
        self._binding.bind_ortvalue_input(self._session.get_inputs()[0].name, share(self._inputs))
        self._binding.bind_ortvalue_output(self._session.get_outputs()[0].name, share(self._outputs))

        self._targets = [
            (mean, 1 / gain if gain else 0.0)
            for mean, gain in zip(targets["mean"], targets["gain"], strict=True)
        ]
        self._trained = [(0.999 * least, 1.001 * most) for least, most in encoding["trained_settings"]]
        self._floor, self._factors = interval["floor"], interval["factors"]
        self._about = {
            "coverage": interval["coverage"],
            "section_readings": recipe["section_readings"],
            "model": {"name": file.stem, "sha256": hashlib.sha256(file.read_bytes()).hexdigest()},
        }
        self._decode, self._encode = msgspec.json.Decoder(Window).decode, msgspec.json.Encoder().encode

    def answer(self, body: bytes) -> bytes:
        window = self._decode(body)
        sections = window.sections[-self._length :]
        if len(sections) < self._length or min(window.speed_mm_s, window.hatch_mm, window.thickness_mm) <= 0:
            raise ValueError(f"the model needs {self._length} sections, and settings above 0")
        if sections[-1].section < max(self._length, _START_SECTIONS) - 1:
            raise ValueError("the peer knows only windows that lie well inside one layer")
        spread = self._floor + self._write_inputs(window, sections)
        self._session.run_with_iobinding(self._binding)

        level = sections[-1].next_expected
        origins = (level, sections[-1].std, level, level, level, level)
        centre, low, high = [], [], []
        for origin, (mean, deviation), output, factor in zip(
            origins, self._targets, self._outputs.tolist()[0], self._factors, strict=True
        ):
            value, reach = origin + mean + deviation * output, spread * factor
            centre.append(value)
            low.append(value - reach)
            high.append(value + reach)
        if not isfinite(centre[0]):
            raise ValueError("the model gives no finite forecast")
        settings = zip(_SETTINGS, _settings(window), self._trained, strict=True)
        outside = [name for name, value, (least, most) in settings if not least <= value <= most]
        bounds = {"low": _named(low), "high": _named(high), "outside_training": outside}
        return self._encode({**_named(centre), **bounds, **self._about})

    def _write_inputs(self, window: Window, sections: list[Section]) -> float:
        """Returns the window's unrest. For ten sections, plain Python is faster than numpy."""
        power, speed, density = _settings(window)
        last = sections[-1]
        along, across = cos(last.scan_angle_deg * _RADIANS), sin(last.scan_angle_deg * _RADIANS)
        values: list[float] = []
        steps, previous = 0.0, sections[0].mean - sections[0].expected.mean
        for row in sections:
            mean, turn = row.mean, 2 * _RADIANS * row.scan_angle_deg
            dx, dy = row.x_mm - last.x_mm, row.y_mm - last.y_mm
            values += mean - last.mean, row.std, row.min - mean, row.max - mean, row.q1 - mean, row.q3 - mean
            values += mean, power, speed, density, row.layer, sin(turn), cos(turn)
            values += abs(dx * along + dy * across), abs(dy * along - dx * across), row.section
            gap = mean - row.expected.mean
            values += gap, row.next_expected - row.expected.mean, row.layer_offset
            steps += abs(gap - previous)
            previous = gap
        channels = self._channels
        self._pack(channels.data, 0, *values)
        np.maximum(channels, self._low, out=channels)
        np.minimum(channels, self._high, out=channels)
        channels -= self._mean
        channels *= self._gain
        self._inputs_by_step[...] = channels
        return steps / max(len(sections) - 1, 1)


def _settings(window: Window) -> tuple[float, float, float]:
    density = window.power_w / (window.speed_mm_s * window.hatch_mm * window.thickness_mm)
    return window.power_w, window.speed_mm_s, density


def _named(values: list[float]) -> dict[str, float]:
    mean, std, least, greatest, q1, q3 = values
    return {"mean": mean, "std": max(std, 0.0), "min": least, "max": greatest, "q1": q1, "q3": q3}
