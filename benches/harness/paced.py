"""HTTP requests on a timetable, from a client that takes as little of the cores as it can."""

import asyncio
import gc
import selectors
import time
from collections.abc import Sequence
from typing import NamedTuple

from . import BenchError


class Reply(NamedTuple):
    latency_s: float
    """From when the request was due, so that waiting for an earlier reply counts."""
    head: bytes
    body: bytes


def request(path: str, body: bytes) -> bytes:
    return f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def send(port: int, streams: Sequence[Sequence[bytes]], period_s: float) -> list[Reply]:
    """Sends a request of each stream in every period, evenly staggered. Each must be answered with 200."""

    async def send_all() -> list[Reply]:
        start = time.perf_counter() + 0.1
        sending = (
            _stream(port, requests, start + index * period_s / len(streams), period_s)
            for index, requests in enumerate(streams)
        )
        return [reply for replies in await asyncio.gather(*sending) for reply in replies]

    gc.disable()
    try:
        # epoll would round each wait up to a whole millisecond, which would count as latency.
        with asyncio.Runner(
            loop_factory=lambda: asyncio.SelectorEventLoop(selectors.SelectSelector())
        ) as runner:
            replies = runner.run(send_all())
    except (OSError, EOFError) as error:
        raise BenchError(f"a stream broke: {error!r}") from None
    finally:
        gc.enable()
    if refusal := next((reply for reply in replies if not reply.head.startswith(b"HTTP/1.1 200")), None):
        raise BenchError(f"a stream was refused:\n{(refusal.head + refusal.body).decode(errors='replace')}")
    return replies


async def _stream(port: int, requests: Sequence[bytes], start: float, period_s: float) -> list[Reply]:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    replies = []
    for index, message in enumerate(requests):
        due = start + index * period_s
        if (wait := due - time.perf_counter()) > 0:
            await asyncio.sleep(wait)
        writer.write(message)
        async with asyncio.timeout(30):
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].partition(b"\r")[0]))
        replies.append(Reply(time.perf_counter() - due, head, body))
    writer.close()
    return replies
