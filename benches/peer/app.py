"""The HTTP interface: from a frame's bytes to a committed verdict, and from a window to a forecast."""

import hashlib
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import orjson
from fastapi import FastAPI, Request, Response

from . import decode
from .model import Model
from .preprocessing import melt_pool
from .store import Store


def porosity(model_file: Path, csv_reader: str, database_url: str, kept: Path) -> FastAPI:
    model, store, read_csv = Model(model_file), Store(kept), decode.csv
    if csv_reader == "polars":
        # Imported only here, so that it does not count in the footprint.
        from .polars_csv import csv as read_csv

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with store.connected(database_url):
            yield

    async def predict(request: Request) -> Response:
        body = await request.body()
        try:
            if body.startswith(b"\x89PNG"):
                query = request.query_params
                grid = decode.png(body, float(query["min_c"]), float(query["max_c"]))
            else:
                grid = read_csv(body)
        except (KeyError, ValueError) as error:
            return Response(f"unreadable frame: {error}\n", status_code=422)
        label, probability, reason = model.judge(grid)
        sha256 = hashlib.sha256(body).hexdigest()
        verdict = orjson.dumps(
            {
                # Ids in order of time keep the inserts at the end of the index.
                "id": f"{time.time_ns():016x}{os.urandom(8).hex()}",
                "label": label,
                "probability": probability,
                "threshold": model.threshold,
                "reason": reason,
                "melt_pool": melt_pool(grid, model.isotherm_c),
                "model": model_file.stem,
                "input_sha256": sha256,
                "width_px": grid.shape[1],
                "height_px": grid.shape[0],
            }
        )
        if label != "good":
            await store.keep(sha256, body)
        await store.commit(verdict)
        return Response(verdict, media_type="application/json")

    app = FastAPI(lifespan=lifespan)
    # Plain routes skip FastAPI's dependency resolution and validation.
    app.add_route("/api/v1/porosity/predictions", predict, methods=["POST"])
    app.add_route("/readyz", _ready)
    return app


def emission(model_file: Path) -> FastAPI:
    # Imported only here, so that it does not count in the footprint.
    from .forecaster import Forecaster

    forecaster = Forecaster(model_file)

    async def forecast(request: Request) -> Response:
        try:
            return Response(forecaster.answer(await request.body()), media_type="application/json")
        except ValueError as error:
            return Response(f"unusable window: {error}\n", status_code=422)

    app = FastAPI()
    app.add_route("/api/v1/emission/forecasts", forecast, methods=["POST"])
    app.add_route("/readyz", _ready)
    return app


async def _ready(_: Request) -> Response:
    return Response("ready\n")
