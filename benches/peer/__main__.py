"""Starts the workers. A signal to the process group stops them."""

import argparse
import gc
import os
import socket
from pathlib import Path

import uvicorn

from .app import create


def main() -> None:
    parser = argparse.ArgumentParser(prog="peer")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--database-url", required=True)
    parser.add_argument("--kept", type=Path, required=True, help="the folder for flagged frames")
    options = parser.parse_args()

    # Unlike uvicorn's own workers, forked ones share the imports' time and memory.
    gc.freeze()
    sibling = os.fork()
    config = uvicorn.Config(
        create(options.model, options.database_url, options.kept),
        loop="uvloop",
        http="httptools",
        ws="none",
        lifespan="on",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
    )
    # With one socket between them, the first worker to wake could take every connection.
    listener = socket.create_server(("127.0.0.1", options.port), reuse_port=True)
    uvicorn.Server(config).run([listener])
    if sibling:
        os.waitpid(sibling, 0)


main()
