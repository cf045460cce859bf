"""How much memory processes take, as Linux tells it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_ROLES = {b"serve": "server", b"worker": "worker"}


def pss_mb(pid: int) -> float:
    """The proportional set size of a process and its descendants."""
    return sum(_mb(home / "smaps_rollup", "Pss") for home in _family(pid))


@contextmanager
def peaks_mb(binary: Path) -> Iterator[dict[str, float]]:
    """The greatest resident size meanwhile of each of the binary's processes that we started, by role."""
    peaks: dict[str, float] = {}
    done = threading.Event()

    def note() -> None:
        for role, home in _running(binary):
            with suppress(OSError):
                peaks[role] = max(peaks.get(role, 0), _mb(home / "status", "VmHWM"))

    def watch() -> None:
        # The kernel keeps the peak, but only while its process lives, and a client may be brief.
        pause_s = 0.01
        while not done.wait(pause_s):
            note()
            pause_s = min(2 * pause_s, 0.25)

    for _, home in _running(binary):
        # This resets the peak to the present size.
        (home / "clear_refs").write_text("5")
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
    note()


def _running(binary: Path) -> Iterator[tuple[str, Path]]:
    for home in _family(os.getpid()):
        with suppress(OSError, IndexError):
            if (home / "exe").samefile(binary):
                yield _ROLES.get((home / "cmdline").read_bytes().split(b"\0")[1], "client"), home


def _family(pid: int) -> list[Path]:
    """The folders in /proc of a process and its descendants."""
    children: dict[int, list[int]] = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(stat.parent.name))
    family = [pid]
    for member in family:
        family.extend(children.get(member, []))
    return [Path("/proc", str(member)) for member in family]


def _mb(file: Path, field: str) -> float:
    lines = file.read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) * 1024 / 1e6
