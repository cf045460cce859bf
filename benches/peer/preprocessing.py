"""The default model's preprocessing. Each part mirrors the file of src/porosity/ that it names."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .decode import Grid

Floats = NDArray[np.floating[Any]]

# window.rs

SIDE = 32
CELL = 5
PIXELS = SIDE * CELL
_REACH = 24
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_POOLING = np.repeat(np.eye(SIDE, dtype=np.float32), CELL, axis=0)


class Window(NamedTuple):
    cells: Floats
    coverage: float
    noise_c: float
    plateau_px: int


def window(grid: Grid) -> Window:
    x, y = _centre(grid)
    pixels = _cut(grid, x - PIXELS // 2, y - PIXELS // 2)
    cells = _POOLING.T @ pixels @ _POOLING
    steps = pixels[::2] - pixels[1::2]
    if pixels.min() > 0:
        cells /= CELL * CELL
        coverage = 1.0
        noise = cv2.norm(steps[:, :-1], steps[:, 1:], cv2.NORM_L1) / (steps.size - len(steps))
    else:
        valid = pixels > 0
        cells /= np.maximum(_POOLING.T @ valid.astype(np.float32) @ _POOLING, 1)
        _fill_gaps(cells)
        coverage = int(np.count_nonzero(valid)) / valid.size
        pairs = valid[::2] & valid[1::2]
        squares = (pairs[:, :-1] & pairs[:, 1:]).view(np.uint8)
        noise = cv2.norm(steps[:, :-1], steps[:, 1:], cv2.NORM_L1, squares) / (cv2.countNonZero(squares) or 1)
    return Window(cells, coverage, noise / 2, int(np.count_nonzero(pixels > pixels.max() - 0.5)))


def _cut(grid: Grid, left: int, top: int) -> Floats:
    square = np.zeros((PIXELS, PIXELS), np.float32)
    inside = grid[max(top, 0) : top + PIXELS, max(left, 0) : left + PIXELS]
    square[max(-top, 0) :, max(-left, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return square


def _centre(grid: Grid) -> tuple[int, int]:
    eroded = cv2.erode(grid, _CROSS, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    y, x = divmod(int(eroded.argmax()), grid.shape[1])
    left, top = max(x - _REACH, 0), max(y - _REACH, 0)
    near = grid[top : y + _REACH + 1, left : x + _REACH + 1]
    weights = np.minimum(np.maximum(near - np.float32(eroded[y, x]) + 100, 0), 200).astype(np.uint8)
    moments = cv2.moments(weights)
    total = moments["m00"]
    if not total:
        return x, y
    return x + _round(left - x + moments["m10"] / total), y + _round(top - y + moments["m01"] / total)


def _round(value: float) -> int:
    """Halves go away from zero, as in Rust."""
    return int(value + math.copysign(0.5, value))


def _fill_gaps(cells: Floats) -> None:
    known = cells[cells > 0]
    if 0 < known.size < cells.size:
        known.sort()
        cells[cells == 0] = known[(known.size - 1) // 4]


# measures.rs

INPUTS = 15
CORE_C = 1
RISE_C = 2
_Y, _X = (axis.ravel() - (SIDE - 1) / 2 for axis in np.indices((SIDE, SIDE)))
_RADII = np.hypot(_X, _Y)
_IN_RING = np.array([(low <= _RADII) & (high > _RADII) for low, high in [(2, 4), (4, 6), (6, 9), (9, 13)]])
_RING_MEANS = _IN_RING / _IN_RING.sum(axis=1, keepdims=True)
_MOMENTS = np.array([_X**0, _X, _Y, _X * _X, _Y * _Y, _X * _Y]).T
_FLOORS = np.array([[0.6], [0.15]])
_RANKS = np.array([int(share * (SIDE * SIDE - 1)) for share in (0.2, 0.5, 0.75, 0.9, 0.97, 1.0)])
_LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], np.float32)


def measure(cells: Floats, isotherm_c: float) -> list[float]:
    flat = cells.ravel()
    background, median, p75, p90, p97, core = np.sort(flat)[_RANKS].tolist()
    rise = max(core - background, 1.0)
    heat = (flat.astype(np.float64) - background) / rise

    levels = [isotherm_c - below for below in (0, 100, 200)]
    levels += [background + share * rise for share in (0.1, 0.25, 0.5, 0.75)]
    above = flat - np.array(levels, np.float32)[:, None]
    areas = [total * 0.05 + flat.size / 2 for total in above.clip(-10, 10).sum(axis=1).tolist()]

    measures = [background, core, rise, median, p75, p90, p97, cv2.meanStdDev(cells)[1].item()]
    measures += [math.sqrt(max(area, 0)) for area in areas[:3]]
    measures += map(math.log1p, areas[3:])
    for mean, square in zip((_RING_MEANS @ heat).tolist(), (_RING_MEANS @ heat**2).tolist(), strict=True):
        measures += mean, math.sqrt(max(square - mean * mean, 0))
    (core_at, core_shape), (plume_at, plume_shape) = map(
        _blob, (np.maximum(heat - _FLOORS, 0) @ _MOMENTS).tolist()
    )
    measures += *core_shape, *plume_shape, math.log1p(math.dist(core_at, plume_at))
    measures += map(math.log1p, _texture(cells, heat.reshape(SIDE, SIDE)))
    return measures


def _blob(sums: list[float]) -> tuple[tuple[float, float], tuple[float, float]]:
    total = max(sums[0], 1e-9)
    x, y, xx, yy, xy = (value / total for value in sums[1:])
    major, minor = _principal_variances(xx - x * x, yy - y * y, xy - x * y)
    major, minor = major + 1 / 12, minor + 1 / 12
    return (x, y), (math.log(major / minor) / 2, math.log(major + minor) / 2)


def _texture(cells: Floats, heat: Floats) -> tuple[float, float, float]:
    gradients = cv2.magnitude(cells[2:, 1:-1] - cells[:-2, 1:-1], cells[1:-1, 2:] - cells[1:-1, :-2]).ravel()
    gradients.sort()
    weights = np.maximum(heat[1:-1, 1:-1], 0)
    curvatures = np.abs(cv2.filter2D(cells, -1, _LAPLACIAN)[1:-1, 1:-1])
    return (
        float(gradients.sum()) / gradients.size / 2,
        float(gradients[int(0.99 * (gradients.size - 1))]) / 2,
        float(np.vdot(weights, curvatures)) / max(float(weights.sum()), 1e-9),
    )


# melt_pool.rs


def melt_pool(grid: Grid, isotherm_c: float) -> dict[str, float]:
    molten = (grid > (isotherm_c if grid.dtype == np.float32 else int(isotherm_c))).view(np.uint8)
    left, top, width, height = cv2.boundingRect(molten)
    area = major = minor = 0.0
    if width:
        region = molten[top : top + height, left : left + width]
        count, labels = cv2.connectedComponents(region, connectivity=8, ltype=cv2.CV_16U)
        if count > 2:
            sizes = cv2.calcHist([labels], [0], None, [count - 1], [1, count])
            region = (labels == int(sizes.argmax()) + 1).view(np.uint8)
        moments = cv2.moments(region)
        area = moments["m00"]
        major, minor = _principal_variances(*(moments[name] / area for name in ("mu20", "mu02", "mu11")))
    return {
        "peak_c": float(grid.max()),
        "area_px": int(area),
        "length_px": 4 * math.sqrt(major),
        "width_px": 4 * math.sqrt(minor),
        "eccentricity": math.sqrt(1 - minor / major) if major > 0 else 0.0,
    }


def _principal_variances(xx: float, yy: float, xy: float) -> tuple[float, float]:
    mean, half_difference = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return mean + half_difference, max(mean - half_difference, 0.0)


# input.rs


def inputs(cells: Floats, measures: list[float], isotherm_c: float) -> tuple[Floats, Floats]:
    """The network's image and side input, as a batch of one."""
    image = np.minimum(cells * (3 / isotherm_c) - 2, 10)
    return image.reshape(1, 1, SIDE, SIDE), np.array([measures[:INPUTS]], np.float32)
