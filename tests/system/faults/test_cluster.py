"""Two servers and three workers on one Postgres and one S3 store."""

import pytest

from faults.rig.api import CHAMPION, VERDICTS, ended, events, files_of, import_frames, items
from faults.rig.loads import plant
from faults.rig.traffic import Traffic
from support.server import eventually


@pytest.fixture
def cluster(sites, postgres, seaweed):
    return sites(postgres.new_database(), seaweed.new_prefix(), seaweed.env)


@pytest.fixture
def servers(cluster, trained):
    cluster.run("restore", trained)
    return cluster.serve("--workers=0"), cluster.serve("--workers=0")


def test_any_server_takes_any_request_and_tells_all_events(cluster, servers, files):
    for _ in range(3):
        cluster.worker()
    start = items(servers[0], "events")[-1]["id"]
    streams = [server.request("GET", f"events/stream?after={start}", stream=True) for server in servers]
    with Traffic(*plant(files, *servers)) as traffic:
        traffic.advance(4)
        for version, (asked, other) in ((2, servers), (1, servers[::-1])):
            asked.ok("PUT", CHAMPION, json={"version": version, "force": True})
            assert version_of(asked, files) == version
            eventually(lambda other=other, version=version: version_of(other, files) == version)
        traffic.until(lambda: any(receipt["ended"] for receipt in traffic.loads[1].receipts))

    assert not traffic.refusals()
    traffic.check(servers[1])
    log = items(servers[0], "events", after=start)
    assert {event["kind"] for event in log} >= {"verdict", "job", "alias"}
    for stream in streams:
        with stream:
            logged, sections = split_off_sections(events(stream), len(log))
        assert logged == log
        assert sections


def split_off_sections(stream, count):
    """The first `count` events that the log keeps, and the sections that came between them."""
    logged, sections = [], []
    while len(logged) < count:
        event = next(stream)
        (sections if event["kind"] == "section" else logged).append(event)
    return logged, sections


def version_of(server, files):
    return server.ok("POST", VERDICTS, data=files.frame(0))["model"]["version"]


def test_a_key_holds_and_ends_on_every_server(cluster):
    first, second = cluster.serve("--workers=0"), cluster.serve("--workers=0")
    first.key = first.run("keys", "create", "operator", "--role=admin")["secret"]
    eventually(lambda: second.request("GET", "datasets").status_code == 401)
    reader = first.run("keys", "create", "dashboard", "--role=read")
    second.key = reader["secret"]
    assert second.request("GET", "datasets").status_code == 200
    first.ok("DELETE", f"keys/{reader['id']}")
    eventually(lambda: second.request("GET", "datasets").status_code == 401)


def test_a_run_for_a_gpu_waits_while_later_runs_pass_it(cluster, servers):
    cluster.worker()
    request = {"kind": "porosity", "datasets": ["wall"], "config": {"fit.epochs": 1, "split.folds": 2}}
    waiting, later = (servers[0].ok("POST", "runs", json=request | {"gpu": gpu}) for gpu in (True, False))
    assert ended(servers[1], f"runs/{later['id']}")["status"] == "finished"
    job = servers[1].ok("GET", f"jobs/{waiting['job_id']}")
    assert (job["status"], job["attempt"]) == ("scheduled", 0)
    assert servers[1].ok("POST", f"runs/{waiting['id']}/cancel")["status"] == "killed"


def test_a_bucket_is_swept_like_a_folder(cluster, seaweed, files):
    server, _ = cluster.serve("--sweep-every-s=1"), cluster.serve("--sweep-every-s=1", "--workers=0")
    import_frames(server, "kept", files.frames(1))
    kept = {name for name in seaweed.objects(cluster.blobs) if not name.startswith("scratch/")}
    # Large enough to be uploaded in parts.
    import_frames(server, "mistake", files.frames(40))
    assert len(seaweed.objects(cluster.blobs) - kept) >= 39
    server.ok("DELETE", "datasets/mistake")
    eventually(lambda: seaweed.objects(cluster.blobs) == kept)
    assert files_of(server, "kept") == files.frames(1)
