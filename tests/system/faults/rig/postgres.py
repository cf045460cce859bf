"""A Postgres server that a test may stop, and a way to look into any database."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def program(name):
    found = max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None) or shutil.which(name)
    return found or pytest.skip(f"Postgres's {name} is not installed")


class Database:
    def __init__(self, url):
        self.url = url
        self._psql = [program("psql"), "-XAtq", "--set=ON_ERROR_STOP=1", url]

    def answers(self):
        return not subprocess.run([*self._psql, "-c", "select"], capture_output=True, check=False).returncode

    def rows(self, query):
        done = subprocess.run([*self._psql, "-c", query], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return [line.split("|") for line in done.stdout.splitlines()]

    def value(self, query):
        return next((row[0] for row in self.rows(query)), "")

    def holds(self, condition):
        return self.value(f"select {condition}") == "t"

    def has_waiter(self):
        return self.holds(
            "exists (select from pg_stat_activity where datname = current_database()"
            " and wait_event = 'relation')"
        )

    @contextlib.contextmanager
    def locking(self, table, mode):
        """Holds whoever needs `table` at that point of their work."""
        with subprocess.Popen(self._psql, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as psql:
            print(f"begin; lock table {table} in {mode} mode; select 'held';", file=psql.stdin, flush=True)
            assert psql.stdout.readline() == "held\n"
            yield

    def expire_leases(self):
        """Spares the wait for a dead worker's lease. A living one renews its own."""
        self.rows("update graphile_worker._private_workers set last_heartbeat_at = now() - interval '1 h'")


class Postgres:
    def __init__(self, folder):
        self._data, self._numbers, (self._port,) = folder / "cluster", itertools.count(), free_ports(1)
        self._user = "nobody" if os.geteuid() == 0 else None
        self._data.mkdir()
        if self._user:
            shutil.chown(self._data, self._user)
        self._run("initdb", "--username=meltwatch", "--auth=trust", "--encoding=UTF8", "--locale=C", "-N")
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self._data / "postmaster.pid").exists():
            self.stop("immediate")

    def _run(self, name, *arguments):
        command = [program(name), "-D", self._data, *arguments]
        subprocess.run(command, user=self._user, cwd="/", stdout=subprocess.DEVNULL, check=True)

    def start(self):
        # Without fsync, which only a crash of the machine would need.
        options = f"-h 127.0.0.1 -p {self._port} -k '' -N 200 -F"
        self._run("pg_ctl", "start", "-l", self._data / "log", "-o", options)

    def stop(self, mode):
        """`immediate` is a crash: the next start replays the log."""
        self._run("pg_ctl", "stop", "-m", mode)

    def new_database(self):
        root, name = f"postgres://meltwatch@127.0.0.1:{self._port}", f"store_{next(self._numbers)}"
        Database(f"{root}/postgres").rows(f"create database {name}")
        return Database(f"{root}/{name}")
