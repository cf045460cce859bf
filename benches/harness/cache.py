"""Folders that take long to make, kept between runs. Deleting one has it made again."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from . import say

HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "meltwatch-benches")


def folder(name: str, make: Callable[[Path], object], recipe: str = "") -> Path:
    """A folder that `make` has created, now or in an earlier run with the same recipe."""
    home, receipt = HOME / name, HOME / f"{name}.made"
    if not (home.is_dir() and receipt.is_file() and receipt.read_text() == recipe):
        say(f"Making {home}")
        receipt.unlink(missing_ok=True)
        shutil.rmtree(home, ignore_errors=True)
        home.parent.mkdir(parents=True, exist_ok=True)
        make(home)
        # Otherwise the kernel writes it out during somebody's turn.
        os.sync()
        # The receipt comes last, so that interrupted work is repeated.
        receipt.write_text(recipe)
    return home
