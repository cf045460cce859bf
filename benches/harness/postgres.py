"""A throwaway Postgres on a Unix socket, as durable as the one that Meltwatch supervises."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import BenchError, processes


@contextmanager
def running(folder: Path) -> Iterator[str]:
    """Gives the server's URL."""
    home = folder / "postgres"
    home.mkdir(mode=0o700)
    # Postgres refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    if user:
        folder.chmod(0o711)
        shutil.chown(home, user)
    options = ["--username=meltwatch", "--auth=trust", "--encoding=UTF8", "--locale=C", "--data-checksums"]
    options.append("--wal-segsize=1")
    processes.output([_program("initdb"), *options, home], user)

    def is_ready() -> bool:
        state = home / "postmaster.pid"
        return state.exists() and "ready" in state.read_text().split()

    command: processes.Command = [_program("postgres"), "-D", home, "-k", home, "-h", "", "--jit=off"]
    with processes.running(command, folder / "postgres.log", is_ready, user=user):
        yield f"postgres:///postgres?host={home}&user=meltwatch"


def query(url: str, sql: str) -> str:
    return processes.output([_program("psql"), "--no-psqlrc", "--tuples-only", "--command", sql, url]).strip()


def _program(name: str) -> Path:
    on_path = shutil.which("initdb")
    # Debian keeps the server's programs off the PATH.
    initdb = on_path or max(Path("/usr/lib/postgresql").glob("[1-9][0-9]/bin/initdb"), default=None)
    if not initdb:
        raise BenchError("initdb is not on the PATH: install Postgres 15 or later")
    return Path(initdb).resolve().with_name(name)
