"""Running programs, and leaving none behind."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from . import BenchError

Command = Sequence[str | Path]

_PATIENCE_S = 300


def output(command: Command, user: str | None = None, variables: Mapping[str, str] | None = None) -> str:
    """Runs a command to its end."""
    environment = _environment() | dict(variables or {})
    try:
        done = subprocess.run(command, capture_output=True, text=True, user=user, env=environment)
    except FileNotFoundError:
        raise BenchError(f"{command[0]} is not installed") from None
    if done.returncode:
        raise BenchError(f"{' '.join(map(str, command))} failed:\n{done.stderr or done.stdout}")
    return done.stdout


@contextmanager
def running(
    command: Command,
    log: Path,
    is_ready: Callable[[], bool],
    variables: Mapping[str, str] | None = None,
    user: str | None = None,
) -> Iterator[int]:
    """Runs a command in a process group of its own, and gives the group's id once it is ready."""
    environment = _environment() | dict(variables or {})
    with log.open("wb") as file:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            env=environment,
            user=user,
            start_new_session=True,
        )
    try:
        start = time.monotonic()
        while not is_ready():
            if process.poll() is not None or time.monotonic() > start + _PATIENCE_S:
                raise BenchError(f"{command[0]} did not become ready")
            # Fine enough to time a quick start, without slowing a long one.
            time.sleep(max(0.002, (time.monotonic() - start) / 200))
        yield process.pid
    except BenchError as error:
        if tail := log.read_text(errors="replace")[-1500:]:
            raise BenchError(f"{error}\n\nThe end of {log.name}:\n{tail}") from None
        raise
    finally:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _environment() -> dict[str, str]:
    """Without the caller's settings for the programs under test, so that the defaults are measured."""
    prefixes = ("MELTWATCH_", "MLFLOW_", "MLSERVER_", "PG")
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
