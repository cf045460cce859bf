"""Request bodies, made from the real melt-pool frames."""

import csv
import io
import zipfile
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

PNG_MAX_C = 2107
_COUNT = 60

T = TypeVar("T")


def sample(data: Path) -> dict[str, bytes]:
    """Files by name, drawn evenly from each class so that the porous ones keep their share."""
    with (data / "thermal-porosity-table.csv").open(newline="") as table:
        labels = {int(row["Frame"]): row["Porosity Label"] for row in csv.DictReader(table)}
    chosen = []
    for label in set(labels.values()):
        members = [number for number in labels if labels[number] == label]
        chosen += _evenly(members, round(_COUNT * len(members) / len(labels)))
    names = [f"Frame_{number}" for number in sorted(chosen)]
    with zipfile.ZipFile(data / "frames.zip") as archive:
        return {name: archive.read(f"cropped_thinwall_CSV_pyrometer/{name}") for name in names}


def full_csv(file: bytes) -> bytes:
    """The crop in the middle of a noisy 752 by 480 field as warm as its background, as a bare grid."""
    crop = _temperatures(file)
    noise = np.random.default_rng(int(crop.sum())).normal(np.percentile(crop, 20), 20, (480, 752))
    field = _centred(crop, noise.clip(1000, 9999).astype(np.int64))
    return "".join(",".join(map(str, row)) + "\n" for row in field.tolist()).encode()


def png(file: bytes) -> bytes:
    """The crop as 8-bit grey levels from 0 to PNG_MAX_C, padded to 224 by 224 with invalid pixels."""
    padded = _centred(_temperatures(file), np.zeros((224, 224), np.int64))
    levels = (padded / PNG_MAX_C * 255).round().clip(0, 255).astype(np.uint8)
    return cv2.imencode(".png", levels)[1].tobytes()


def _evenly(items: list[T], count: int) -> list[T]:
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]


def _temperatures(file: bytes) -> NDArray[np.int64]:
    return np.loadtxt(io.BytesIO(file), np.int64, delimiter=",", skiprows=1)[:, 1:]


def _centred(crop: NDArray[np.int64], field: NDArray[np.int64]) -> NDArray[np.int64]:
    height, width = crop.shape
    top, left = (field.shape[0] - height) // 2, (field.shape[1] - width) // 2
    field[top : top + height, left : left + width] = crop
    return field
