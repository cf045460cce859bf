"""A store that an earlier release wrote opens whole.

Each archive in `stores/` holds that release's `pg_dump` and blobs, all of simulated data; its answers to
some reads; the forecasts that it made for an imported build; a frame that it had judged; and the rest of a
layer whose stream it had left open, with an alarm standing.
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

    (verdict,) = answers["porosity/predictions"]["items"]
    again = server.ok("POST", "porosity/predictions", data=(old / "frame.csv").read_bytes())
    assert_holds(again, {key: verdict[key] for key in ("label", "probability", "model")}, "verdict")

    imported = server.ok("GET", "datasets/job/sections?limit=1000")["items"]
    forecasts = json.loads((old / "imported.json").read_text())
    assert_holds(
        imported, [{key: each[key] for key in ("mean", "x_mm", "forecast")} for each in forecasts], "job"
    )

    finish_open_stream(server, answers, (old / "rest.pcd").read_bytes())
    live = server.ok("GET", "datasets/live/sections?limit=1000")["items"]
    assert_holds(
        live, [{key: each[key] for key in ("mean", "forecast")} for each in imported[: len(live)]], "live"
    )
    assert live[-1]["layer"] < imported[len(live)]["layer"]
    assert server.run("preview", "--dataset=live", "--part=1", f"--layer={live[-1]['layer'] + 1}")["sections"]

    for kind, dataset in [("porosity", "wall"), ("emission", "job")]:
        assert server.run("train", kind, "--dataset", dataset, "--set", "fit.epochs=1")["model_version"] == 2
    site.wait_for_sweeps()
    assert blobs <= site.stored_blobs()


def finish_open_stream(server, answers, rest):
    """Its standing alarm clears, and stays the same alarm."""
    stream = answers["datasets/live/recordings"][-1]
    path = (
        f"datasets/live/parts/1/layers/{stream['layer']}/readings?offset={stream['received_bytes']}&end=true"
    )
    receipt = server.ok("POST", path, data=rest)
    # The fixture's part is so small that the beam is off for most readings.
    assert receipt["ended"]
    assert "--max-dropped-share" in receipt["monitoring"]["reason"]
    (standing,) = (alarm for alarm in answers["alarms"]["items"] if alarm["cleared_section"] is None)
    cleared = server.ok("GET", f"alarms/{standing['id']}")
    assert (cleared["kind"], cleared["cause"]) == ("hot", "forecast")
    assert cleared["cleared_section"] > standing["section"]
    assert all(layer["ended"] for layer in server.ok("GET", "datasets/live/layers"))
