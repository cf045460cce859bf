"""Runs Meltwatch and a peer in turn on the same cores and inputs, and reports their ratio."""

import sys
from pathlib import Path

BENCHES = Path(__file__).resolve().parent.parent


class BenchError(Exception):
    """Why there is no figure to report."""


def say(progress: str) -> None:
    print(progress, file=sys.stderr)
