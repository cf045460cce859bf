"""HTTP load."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import BenchError, processes


@dataclass(frozen=True)
class Load:
    replies: int
    per_second: float
    p99_ms: float


def post(url: str, bodies: Sequence[Path], connections: int, seconds: int) -> Load:
    """POSTs the bodies in rotation. Any error status or broken connection is a failure."""
    script = Path(__file__).with_name("rotate.lua")
    options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s", "--timeout=30s"]
    printed = processes.output(["wrk", *options, f"--script={script}", url, "--", *bodies])
    summary = json.loads(printed.splitlines()[-1])
    replies, refused, lost = summary["replies"], summary["refused"], summary["lost"]
    if refused or lost or not replies:
        raise BenchError(f"{url} gave {replies} replies, {refused} of them errors, and lost {lost} requests")
    return Load(replies, replies / summary["duration_us"] * 1e6, summary["p99_us"] / 1e3)
