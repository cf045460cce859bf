"""The table of results."""

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Comparison:
    name: str
    unit: str
    rounds: Sequence[tuple[float, float]]
    """Our figure and the peer's."""
    target: float
    """How many times better than the peer we mean to be."""
    lower_is_better: bool = False


@dataclass(frozen=True)
class Figure:
    """A measurement that has no peer."""

    name: str
    unit: str
    value: float
    at_most: float | None = None


def table(lines: Sequence[Comparison | Figure]) -> str:
    head = ["| Row | Meltwatch | Peer | Times better | Min to max | Target |", "|---|--:|--:|--:|--:|---|"]
    rows = (_compared(line) if isinstance(line, Comparison) else _alone(line) for line in lines)
    return "\n".join([*head, *(f"| {' | '.join(cells)} |" for cells in rows)])


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores"


def _compared(comparison: Comparison) -> list[str]:
    ratios = [peer / ours if comparison.lower_is_better else ours / peer for ours, peer in comparison.rounds]
    return [
        comparison.name,
        *(f"{_number(median(side))} {comparison.unit}" for side in zip(*comparison.rounds, strict=True)),
        f"{median(ratios):.2f}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        f"{comparison.target:g}, {'met' if median(ratios) >= comparison.target else 'missed'}",
    ]


def _alone(figure: Figure) -> list[str]:
    target = ""
    if figure.at_most is not None:
        target = f"{figure.at_most:g} {figure.unit}, {'met' if figure.value <= figure.at_most else 'missed'}"
    return [figure.name, f"{_number(figure.value)} {figure.unit}", "", "", "", target]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
