"""Simulated powder-bed builds."""

import json
from dataclasses import dataclass
from pathlib import Path

from . import cache, processes

_SENSOR = Path("sensors", "2Pyrometer", "pyrometer1")


@dataclass(frozen=True)
class Build:
    folder: Path
    parts: int

    @property
    def parameters(self) -> Path:
        return self.folder / "parameters.csv"

    @property
    def readings(self) -> int:
        return int(json.loads((self.folder / "truth" / "summary.json").read_text())["readings"])

    def layers(self, part: int) -> list[Path]:
        """A part's files, from the bottom up."""
        return sorted((self.folder / _SENSOR / str(part)).glob("*.pcd"), key=lambda file: float(file.stem))


def simulate(binary: Path, parts: int, layers: int, seed: int, dialect: str = "header") -> Build:
    options = [f"--parts={parts}", f"--layers={layers}", f"--seed={seed}", f"--dialect={dialect}"]
    folder = cache.folder(
        f"inputs/build-{parts}x{layers}-{dialect}-{seed}",
        lambda folder: processes.output([binary, "simulate", "build", folder, *options]),
    )
    return Build(folder, parts)


def repeated(build: Build, layers: int) -> Build:
    """A higher build whose layers are links to these, since the paper's would fill 20 GB."""

    def link(folder: Path) -> None:
        for part in range(1, build.parts + 1):
            files, home = build.layers(part), folder / _SENSOR / str(part)
            home.mkdir(parents=True)
            for layer in range(layers):
                height_mm = (layer + 1) * float(files[0].stem)
                (home / f"{height_mm:g}.pcd").hardlink_to(files[layer % len(files)])
        (folder / build.parameters.name).hardlink_to(build.parameters)

    return Build(cache.folder(f"inputs/{build.folder.name}-to-{layers}", link), build.parts)
