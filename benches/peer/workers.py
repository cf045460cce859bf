"""Two server processes on one port, with a core each. A signal to the process group stops them."""

import gc
import os
import socket
from collections.abc import Callable
from pathlib import Path

import onnxruntime
import uvicorn
from fastapi import FastAPI


def serve(make_app: Callable[[], FastAPI], port: int) -> None:
    # Unlike uvicorn's own workers, forked ones share the imports' time and memory.
    gc.freeze()
    sibling = os.fork()
    config = uvicorn.Config(
        make_app(),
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
    listener = socket.create_server(("127.0.0.1", port), reuse_port=True)
    uvicorn.Server(config).run([listener])
    if sibling:
        os.waitpid(sibling, 0)


def session(file: Path | str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
