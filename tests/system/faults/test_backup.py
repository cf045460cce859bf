"""`meltwatch backup` and `meltwatch restore`."""

import json
import shutil

import pytest

from faults.rig.api import VERDICTS, ended, files_of, items, start_import
from faults.rig.loads import plant
from faults.rig.traffic import Traffic

TABLES = """
    select tablename from pg_tables
    where schemaname = 'public' and tablename not in ('store', '_sqlx_migrations') order by 1
"""


def contents(site):
    """A digest of each table."""
    digest = "select '{0}', md5(string_agg(t::text, '' order by t::text)) from {0} t"
    return dict(site.db.rows(" union all ".join(digest.format(*table) for table in site.db.rows(TABLES))))


def test_a_backup_under_load_holds_all_that_was_acknowledged_before_it(
    sites, postgres, trained, files, folder
):
    source = sites()
    source.run("restore", trained)
    server = source.serve()
    verdicts, stream, imports, runs = loads = plant(files, server)
    with Traffic(*loads) as traffic:
        traffic.advance(3)
        before = dict(verdicts.acknowledged), dict(stream.offsets["live-0"]), dict(imports.jobs)
        source.run("backup", folder / "backup")
        traffic.advance(1)
    assert not traffic.refusals()
    server.stop()

    copy = sites(postgres.new_database())
    copy.run("restore", folder / "backup")
    server = copy.serve()
    # What came while the backup began may or may not be in it, but is whole if it is.
    jobs = {job["id"] for job in items(server, "jobs")}
    assert jobs >= {*before[2].values(), runs.runs[0]["job_id"]}
    offsets = {
        each["layer"]: each["received_bytes"] for each in server.ok("GET", "datasets/live-0/recordings")
    }
    assert all(offsets[layer] >= offset for layer, offset in before[1].items())
    verdicts.acknowledged, stream.offsets = before[0], {"live-0": offsets}
    imports.jobs = {number: job for number, job in imports.jobs.items() if job in jobs}
    runs.runs = [run for run in runs.runs if run["job_id"] in jobs]
    traffic.check(server)


def test_every_table_and_blob_survives_a_round_trip_through_s3(site, sites, postgres, seaweed, files, folder):
    server = site.serve("--workers=0")
    verdict = server.ok(
        "POST", f"{VERDICTS}?part=7", data=files.frame(0), headers={"Idempotency-Key": "once"}
    )
    server.ok("PUT", f"{VERDICTS}/{verdict['id']}/label", json={"label": "bad"})
    server.ok("PUT", "datasets/live/parts?section_readings=250", data=files.parameters)
    stream, layer = "datasets/live/parts/1/layers/1/readings", files.layers[0]
    server.ok("POST", f"{stream}?offset=0", data=layer[:500_000])
    waiting = start_import(server, "waiting", files.frames(40))
    key = server.run("keys", "create", "operator", "--role=admin")["secret"]
    site.run("backup", folder / "first")

    on_s3, last = sites(postgres.new_database(), seaweed.new_prefix(), seaweed.env), sites()
    on_s3.run("restore", folder / "first")
    on_s3.run("backup", folder / "second")
    last.run("restore", folder / "second")
    server = last.serve("--workers=0")
    assert contents(last) == contents(site)
    assert last.stored_blobs() == site.stored_blobs()

    # Keys hold, streams and jobs go on, and ids continue.
    assert server.request("GET", "datasets").status_code == 401
    server.stop()
    server = last.serve()
    server.key = key
    assert server.ok("POST", f"{stream}?offset=500000&end=true", data=layer[500_000:])["sections"]
    assert ended(server, waiting)["status"] == "finished"
    assert files_of(server, "waiting") == files.frames(40)
    fresh = server.ok("POST", VERDICTS, data=files.frame(0))
    assert fresh["probability"] == verdict["probability"]
    assert items(server, "events", kind="verdict")[-1]["data"]["id"] == fresh["id"]


def test_a_restored_store_repeats_no_id_of_the_original(site, sites, files, folder):
    def judge(server):
        server.ok("POST", VERDICTS, data=files.frame(0))
        return items(server, "events")[-1]["id"]

    server = site.serve("--workers=0")
    site.run("backup", folder / "backup")
    used = [judge(server) for _ in range(3)]

    for _ in range(2):
        copy = sites()
        copy.run("restore", folder / "backup")
        fresh = judge(copy.serve("--workers=0"))
        assert max(used) < fresh < 2**53
        used.append(fresh)


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def claim_to_be_newer(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"migration": 9999}))


def test_a_damaged_backup_is_refused_and_leaves_its_target_usable(empty_site, trained, folder):
    for pattern, harm, complaint in [
        ("backup.json", lambda path: path.unlink(), "no finished backup"),
        ("backup.json", cut_in_half, "manifest is damaged"),
        ("backup.json", claim_to_be_newer, "a newer Meltwatch"),
        ("blobs/sha256/*/*", lambda path: path.unlink(), "1 of the backup's blobs"),
        ("blobs/sha256/*/*", cut_in_half, "1 of the backup's blobs"),
        ("tables/frames.zst", cut_in_half, "table frames"),
        ("tables/frames.zst", lambda path: path.write_bytes(b""), "table frames"),
    ]:
        damaged = shutil.copytree(trained, folder / "damaged", dirs_exist_ok=True)
        harm(next(damaged.glob(pattern)))
        assert complaint in empty_site.refusal("restore", damaged)
    assert empty_site.db.value("select count(*) from datasets") == "0"

    empty_site.run("restore", trained)
    assert len(items(empty_site.serve("--workers=0"), "datasets/wall/frames")) == 80


def test_nothing_is_overwritten(site, trained):
    before = contents(site)
    assert "not empty" in site.refusal("restore", trained)
    assert "not empty" in site.refusal("backup", trained)
    assert contents(site) == before


@pytest.mark.parametrize("command", ["serve --listen=127.0.0.1:0 --device=cpu", "worker --device=cpu"])
def test_a_store_that_is_newer_than_the_binary_is_refused(empty_site, command):
    empty_site.serve("--workers=0").stop()
    empty_site.db.rows("insert into _sqlx_migrations values (9999, 'later', now(), true, '', 0)")
    assert "a newer Meltwatch" in empty_site.refusal(*command.split())
