"""Starts the workers. A signal to the process group stops them."""

import argparse
import gc
import os
import socket
from pathlib import Path

import uvicorn

from . import app


def main() -> None:
    parser = argparse.ArgumentParser(prog="peer")
    parser.add_argument("--port", type=int, required=True)
    kinds = parser.add_subparsers(dest="kind", required=True)
    kinds.add_parser("emission").add_argument("--model", type=Path, required=True)
    porosity = kinds.add_parser("porosity")
    porosity.add_argument("--model", type=Path, required=True)
    porosity.add_argument("--csv-reader", choices=["numpy", "polars"], default="numpy")
    porosity.add_argument("--database-url", required=True)
    porosity.add_argument("--kept", type=Path, required=True, help="the folder for flagged frames")
    options = parser.parse_args()

    # Unlike uvicorn's own workers, forked ones share the imports' time and memory.
    gc.freeze()
    sibling = os.fork()
    config = uvicorn.Config(
        app.emission(options.model)
        if options.kind == "emission"
        else app.porosity(options.model, options.csv_reader, options.database_url, options.kept),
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
