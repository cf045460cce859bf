"""Disks that are full, and blobs that have rotted."""

import contextlib
import json
import subprocess

import pytest
import requests

from faults.rig.api import VERDICTS, files_of, form, import_frames, items, problem
from faults.rig.loads import Imports, Stream, Verdicts
from faults.rig.traffic import Traffic


@pytest.fixture
def disk(folder):
    path = folder / "disk"
    path.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=128m,mode=755", "tmpfs", path]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a small disk needs root")
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


@contextlib.contextmanager
def full(disk):
    with (disk / "ballast").open("wb", buffering=0) as ballast, pytest.raises(OSError, match="No space"):
        while True:
            ballast.write(bytes(1 << 20))
    try:
        yield
    finally:
        (disk / "ballast").unlink()


def test_a_full_disk_under_the_blobs_refuses_writes_until_there_is_room(
    disk, sites, postgres, trained, files
):
    site = sites(postgres.new_database(), disk / "blobs")
    site.run("restore", trained)
    server = site.serve()
    verdicts, stream = Verdicts(files, server), Stream(files, server)
    with Traffic(verdicts, stream) as traffic:
        traffic.advance()
        with full(disk):
            traffic.until(lambda: verdicts.refusals[507] and stream.refusals[507])
            for count in (1, 40):
                upload = form(files.frames(count))
                # A refusal in mid-body may reach the client as a reset.
                with contextlib.suppress(requests.ConnectionError):
                    answer = server.request("POST", "datasets/late/imports/frames", files=upload)
                    assert problem(answer) == (507, "storage_full")
            assert len(items(server, "datasets/wall/frames")) == 80
        traffic.advance()

    traffic.check(server)
    assert not list(site.blobs.glob("sha256/*/*#*")) + list(site.blobs.glob("scratch/*/*"))
    import_frames(server, "late", files.frames(3))


def test_a_full_disk_under_postgres_loses_nothing(disk, sites, folder, trained, files):
    site = sites(blobs=folder / "blobs")
    (disk / "data").mkdir()
    (site.folder / "data").symlink_to(disk / "data")
    site.run("restore", trained)
    server = site.serve()
    imports = Imports(files, server, excuse="no space left")
    with Traffic(Verdicts(files, server), Stream(files, server), imports) as traffic:
        traffic.advance()
        with full(disk):
            traffic.until(lambda: traffic.refusals().total() >= 6)
        traffic.advance()

    traffic.check(server)
    assert set(traffic.refusals()) <= {503, 507}


@pytest.mark.parametrize("harm", ["flipped", "cut", "deleted"])
def test_a_corrupt_blob_is_never_served_and_its_file_mends_it(empty_site, files, harm):
    server, frames = empty_site.serve(), files.frames(2)
    import_frames(server, "wall", frames)
    frame = items(server, "datasets/wall/frames", name="Frame_0")[0]
    blob = empty_site.blob(frame["blob"])
    whole = blob.read_bytes()
    blob.write_bytes(whole[:100] + (bytes([whole[100] ^ 1]) + whole[101:] if harm == "flipped" else b""))
    if harm == "deleted":
        blob.unlink()

    for view in ("file", "pixels"):
        answer = server.request("GET", f"datasets/wall/frames/{frame['id']}/{view}")
        assert problem(answer) == (500, "damaged")
        assert frame["blob"] in answer.json()["detail"]
    import_frames(server, "wall", frames)
    assert files_of(server, "wall") == frames


def test_a_corrupt_champion_costs_only_its_own_answers(site, files):
    version = site.db.value("select blob from model_versions where model = 'porosity' and version = 1")
    whole = site.blob(version).read_bytes()
    site.blob(version).write_bytes(whole[:-1])
    server = site.serve("--workers=0")
    assert problem(server.request("POST", VERDICTS, data=files.frame(0))) == (500, "damaged")
    assert server.ok("POST", f"{VERDICTS}?model=porosity/2", data=files.frame(0))["model"]["version"] == 2

    site.blob(version).write_bytes(whole)
    assert server.ok("POST", VERDICTS, data=files.frame(0))["model"]["version"] == 1


def test_corrupt_blobs_do_not_cost_the_backup_of_the_rest(site, sites, postgres, folder):
    frame = site.db.value("select min(blob) from frames")
    snapshot = site.db.value("select id from snapshots where dataset = 'build'")
    for name in (frame, snapshot):
        site.blob(name).write_bytes(b"rot")
    assert "2 blobs were missing or corrupt" in site.refusal("backup", folder / "backup")
    assert set(json.loads((folder / "backup/backup.json").read_text())["lost"]) == {frame, snapshot}

    copy = sites(postgres.new_database())
    copy.run("restore", folder / "backup")
    assert len(items(copy.serve("--workers=0"), "datasets/wall/frames")) == 80
