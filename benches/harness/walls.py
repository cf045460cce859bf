"""Simulated thin walls, with any number of frames."""

import csv
import zipfile
from dataclasses import dataclass
from pathlib import Path

from . import cache, processes


@dataclass(frozen=True)
class Wall:
    folder: Path

    @property
    def frames(self) -> Path:
        return self.folder / "frames"

    @property
    def labels(self) -> Path:
        return self.folder / "labels.csv"

    def rows(self) -> list[dict[str, str]]:
        with self.labels.open(newline="") as table:
            return list(csv.DictReader(table))

    def zipped(self) -> Path:
        def pack(folder: Path) -> None:
            folder.mkdir()
            with zipfile.ZipFile(
                folder / "frames.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
            ) as archive:
                for file in sorted(self.frames.iterdir()):
                    archive.write(file, file.name)

        return cache.folder(f"inputs/{self.folder.name}-zip", pack) / "frames.zip"


def simulate(binary: Path, layers: int) -> Wall:
    def solve(folder: Path) -> None:
        processes.output([binary, "simulate", "wall", folder, f"--layers={layers}"])

    return Wall(cache.folder(f"inputs/wall-{layers}", solve))


def repeated(wall: Wall, frames: int) -> Wall:
    """The same wall as a faster camera would see it. No two files are equal, so that each is stored."""

    def copy(folder: Path) -> None:
        rows, copies = wall.rows(), Wall(folder)
        copies.frames.mkdir(parents=True)
        with copies.labels.open("w", newline="") as table:
            writer = csv.DictWriter(table, list(rows[0]))
            writer.writeheader()
            for number in range(frames):
                lap, row = number // len(rows), rows[number % len(rows)]
                all_but_a_pixel = (wall.frames / f"Frame_{row['frame']}").read_bytes().rpartition(b",")[0]
                (copies.frames / f"Frame_{number + 1}").write_bytes(
                    b"%b,%d\n" % (all_but_a_pixel, 1100 + lap)
                )
                writer.writerow(row | {"frame": number + 1, "time_s": float(row["time_s"]) - lap / 100})

    return Wall(cache.folder(f"inputs/{wall.folder.name}-to-{frames}", copy))
