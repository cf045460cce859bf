"""HTTP load."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import BenchError, processes
from .server import JSON


@dataclass(frozen=True)
class Load:
    replies: int
    seconds: float
    p99_ms: float

    @property
    def per_second(self) -> float:
        return self.replies / self.seconds


def post(url: str, bodies: Sequence[Path], connections: int, seconds: int, count_from: int = 0) -> Load:
    """POSTs the bodies in rotation. Any error status or broken connection is a failure.

    With `count_from`, each request has the next number from there in place of every `@`.
    """
    script = Path(__file__).with_name("rotate.lua")
    options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s", "--timeout=30s"]
    options += [f"--header=Content-Type: {JSON}", f"--script={script}"]
    printed = processes.output(["wrk", *options, url, "--", str(count_from), *bodies])
    summary = json.loads(printed.splitlines()[-1])
    replies, refused, lost = summary["replies"], summary["refused"], summary["lost"]
    if refused or lost or not replies:
        raise BenchError(f"{url} gave {replies} replies, {refused} of them errors, and lost {lost} requests")
    return Load(replies, summary["duration_us"] / 1e6, summary["p99_us"] / 1e3)
