"""A store that an earlier release wrote opens whole.

Each archive in `stores/` holds that release's `pg_dump` and blobs, all of simulated data; its answers to
some reads; a frame that it had judged; and the rest of a layer whose stream it had left open.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from faults.rig.postgres import program


def assert_holds(found, expected, place):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    else:
        assert found == (pytest.approx(expected, 1e-4) if isinstance(expected, float) else expected), place


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).with_name("stores").iterdir()), ids=lambda path: path.name
)
def test_an_old_store_reads_serves_streams_and_trains(archive, folder, sites, postgres):
    old, database = folder / "old", postgres.new_database()
    shutil.unpack_archive(archive, old, filter="data")
    load = [program("psql"), "-Xq", "--set=ON_ERROR_STOP=1", "--file", old / "dump.sql", database.url]
    subprocess.run(load, stdout=subprocess.DEVNULL, check=True)
    site = sites(database, old / "blobs")
    blobs, server = site.stored_blobs(), site.serve("--sweep-every-s=1")

    answers = json.loads((old / "answers.json").read_text())
    for path, answer in answers.items():
        assert_holds(server.ok("GET", path), answer, path)
    assert server.ok("GET", "parts/7?job=J")["counts"]["open_pores"] == 1

    (verdict,) = answers["porosity/predictions"]["items"]
    again = server.ok("POST", "porosity/predictions", data=(old / "frame.csv").read_bytes())
    assert_holds(again, {key: verdict[key] for key in ("label", "probability", "model")}, "verdict")

    (stream,) = answers["datasets/live/recordings"]
    rest = f"datasets/live/parts/1/layers/1/readings?offset={stream['received_bytes']}&end=true"
    server.ok("POST", rest, data=(old / "rest.pcd").read_bytes())
    live, imported = (
        server.ok("GET", f"datasets/{name}/sections?layer=1")["items"] for name in ("live", "job")
    )
    assert [section["mean"] for section in live] == [section["mean"] for section in imported]

    for kind, dataset in [("porosity", "wall"), ("emission", "job")]:
        assert server.run("train", kind, "--dataset", dataset, "--set", "fit.epochs=1")["model_version"] == 2
    site.wait_for_sweeps()
    assert blobs <= site.stored_blobs()
