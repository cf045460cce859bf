"""An HTTP server under test, ours or a peer."""

import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from . import BenchError, processes


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    ready_s: float
    """From the start of the process to the first 200 from /readyz."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def request(self, path: str, body: bytes | None = None, method: str | None = None) -> bytes:
        """A request that must be answered with 200. By default it is a GET, or with a body a POST."""
        return _request(self.port, method or ("GET" if body is None else "POST"), path, body)


@contextmanager
def running(
    command: processes.Command, port: int, log: Path, variables: Mapping[str, str] | None = None
) -> Iterator[Server]:
    def is_ready() -> bool:
        try:
            _request(port, "GET", "/readyz", None)
        except BenchError:
            return False
        return True

    start = time.perf_counter()
    with processes.running(command, log, is_ready, variables) as pid:
        yield Server(pid, port, time.perf_counter() - start)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _request(port: int, method: str, path: str, body: bytes | None) -> bytes:
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        try:
            connection.request(method, path, body)
            response = connection.getresponse()
            reply = response.read()
        except OSError as error:
            raise BenchError(f"{path} got no answer: {error}") from None
    if response.status != 200:
        raise BenchError(f"{path} was answered with {response.status}: {reply.decode(errors='replace')}")
    return reply
