"""The tables of results, in Markdown."""

import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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

    HEAD = "| Row | Meltwatch | Peer | Times better | Min to max | Target |\n|---|--:|--:|--:|--:|---|"

    def cells(self) -> list[str]:
        ratios = [peer / ours if self.lower_is_better else ours / peer for ours, peer in self.rounds]
        return [
            self.name,
            *(f"{_number(median(side))} {self.unit}" for side in zip(*self.rounds, strict=True)),
            f"{median(ratios):.2f}",
            f"{min(ratios):.2f} to {max(ratios):.2f}",
            f"{self.target:g}, {'met' if median(ratios) >= self.target else 'missed'}",
        ]


@dataclass(frozen=True)
class Figure:
    """A measurement that has no peer."""

    name: str
    unit: str
    values: Sequence[float]
    peaks_mb: Mapping[str, float] = field(default_factory=dict)
    """By the role of the process."""
    at_most: float | None = None

    HEAD = "| Without a peer | Figure | Min to max | Peak memory, MB | Target |\n|---|--:|--:|---|---|"

    def cells(self) -> list[str]:
        value, most = median(self.values), self.at_most
        return [
            self.name,
            f"{_number(value)} {self.unit}",
            f"{_number(min(self.values))} to {_number(max(self.values))}" if len(self.values) > 1 else "",
            ", ".join(f"{role} {peak:,.0f}" for role, peak in sorted(self.peaks_mb.items())),
            "" if most is None else f"{most:g} {self.unit}, {'met' if value <= most else 'missed'}",
        ]


class Table:
    """Prints each line at once, under a new head whenever the kind of line changes."""

    def __init__(self) -> None:
        self._head = ""

    def add(self, line: Comparison | Figure) -> None:
        if self._head != line.HEAD:
            self._head = line.HEAD
            print(f"\n{self._head}")
        print(f"| {' | '.join(line.cells())} |", flush=True)


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(models, platform.machine())}, {len(os.sched_getaffinity(0))} cores"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
