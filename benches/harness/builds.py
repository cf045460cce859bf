"""Simulated powder-bed builds."""

import json
from dataclasses import dataclass
from pathlib import Path

from . import processes


@dataclass(frozen=True)
class Build:
    folder: Path
    readings: int

    @property
    def parameters(self) -> Path:
        return self.folder / "parameters.csv"

    def layers(self, part: int) -> list[Path]:
        """A part's files, from the bottom up."""
        folder = self.folder / "sensors" / "2Pyrometer" / "pyrometer1" / str(part)
        return sorted(folder.glob("*.pcd"), key=lambda file: float(file.stem))


def simulate(binary: Path, folder: Path, parts: int, layers: int, seed: int) -> Build:
    options = [f"--parts={parts}", f"--layers={layers}", f"--seed={seed}", "--json"]
    summary = json.loads(processes.output([binary, "simulate", "build", folder, *options]))
    return Build(folder, summary["readings"])
