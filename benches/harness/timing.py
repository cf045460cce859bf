"""Timing work that is done one piece at a time."""

import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def repeated_ms(work: Callable[[], object], for_s: float) -> list[float]:
    """How long each repetition took. There is at least one."""
    end, times = time.perf_counter() + for_s, [seconds(work) * 1e3]
    while time.perf_counter() < end:
        times.append(seconds(work) * 1e3)
    return times
