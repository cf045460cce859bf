"""Collecting blobs, and discarding old raw data."""

from urllib3 import encode_multipart_formdata

from faults.rig.api import VERDICTS, Post, ended, files_of, form, import_frames, items, problem, start_import
from faults.rig.site import succeeds
from support.server import eventually

SWEEPING = "--sweep-every-s=1"


def test_only_blobs_that_nothing_names_are_collected(site, files):
    server = site.serve(SWEEPING)
    import_frames(server, "kept", files.frames(2))
    named = site.stored_blobs()
    import_frames(server, "mistake", files.frames(4))
    assert len(site.stored_blobs() - named) == 2
    # Runs have learned from these two, so their snapshots still name the blobs.
    for dataset in ("mistake", "wall", "build"):
        server.ok("DELETE", f"datasets/{dataset}")

    eventually(lambda: site.stored_blobs() <= named)
    site.wait_for_sweeps(1)
    assert site.stored_blobs() == named
    assert files_of(server, "kept") == files.frames(2)


def test_imports_are_spared_while_they_arrive_wait_and_run(empty_site, files):
    site, jobs = empty_site, []
    frames = {"running": files.frames(2), "waiting": files.frames(2, 2), "arriving": files.frames(40, 4)}
    server, (body, kind) = (
        site.serve(SWEEPING, "--workers=1"),
        encode_multipart_formdata(form(frames["arriving"])),
    )
    with (
        site.db.locking("frames", "share"),
        Post(server, "datasets/arriving/imports/frames", len(body), kind) as upload,
    ):
        upload.send(body[:-100])
        eventually(lambda: list(site.blobs.glob("scratch/*/*")))
        # This one has stored its blobs, and cannot write the rows that name them.
        jobs.append(start_import(server, "running", frames["running"]))
        eventually(site.db.has_waiter)
        jobs.append(start_import(server, "waiting", frames["waiting"]))
        site.wait_for_sweeps()
        upload.send(body[-100:])
        jobs.append("jobs/" + upload.answer()[2]["id"])

    assert [ended(server, job)["status"] for job in jobs] == ["finished"] * 3
    assert {dataset: files_of(server, dataset) for dataset in frames} == frames


def test_a_running_backup_keeps_what_is_deleted_meanwhile(empty_site, sites, postgres, files, folder):
    site, worker = empty_site, empty_site.worker()
    server = site.serve(SWEEPING, "--workers=0")
    import_frames(server, "doomed", files.frames(2))
    doomed = site.stored_blobs()
    worker.terminate()
    worker.wait()
    waiting = start_import(server, "waiting", files.frames(2, 2))

    # The backup waits for this table, with its snapshot taken and no blob copied.
    with site.db.locking("logged_models", "access exclusive"):
        backup = site.start("backup", folder / "backup")
        eventually(site.db.has_waiter)
        server.ok("DELETE", "datasets/doomed")
        site.worker()
        assert ended(server, waiting)["status"] == "finished"
        eventually(lambda: site.db.holds("now() - swept_at > '3 s' from store"))
    succeeds(backup)
    eventually(lambda: not site.stored_blobs() & doomed and not list(site.blobs.glob("scratch/*/*")))

    copy = sites(postgres.new_database())
    copy.run("restore", folder / "backup")
    server = copy.serve()
    assert ended(server, waiting)["status"] == "finished"
    assert files_of(server, "doomed") + files_of(server, "waiting") == files.frames(4)


def test_nothing_is_collected_from_blobs_that_a_second_database_uses(empty_site, sites, postgres, files):
    both = empty_site, sites(postgres.new_database(), empty_site.blobs)
    servers = [site.serve(SWEEPING) for site in both]
    for number, server in enumerate(servers):
        import_frames(server, "own", files.frames(1, number))
    both[0].wait_for_sweeps()
    both[1].wait_for_sweeps(1)
    assert [files_of(server, "own") for server in servers] == [files.frames(1, 0), files.frames(1, 1)]


def test_raw_live_data_is_kept_until_the_process_limits_it(site, files):
    server, stream = site.serve("--workers=0"), "datasets/live/parts/1/layers/{}/readings"
    reviewed, labelled = (server.ok("POST", f"{VERDICTS}?part=1", data=files.frame(n)) for n in (0, 1))
    unreviewed = server.ok("POST", VERDICTS, data=b"1400,1400\n1400,1800\n")
    server.ok("POST", f"{VERDICTS}/{reviewed['id']}/dispositions", json={"decision": "accepted"})
    server.ok("PUT", f"{VERDICTS}/{labelled['id']}/label", json={"label": "good"})
    server.ok("PUT", "datasets/live/parts?section_readings=250", data=files.parameters)
    server.ok(
        "POST",
        stream.format(1),
        params={"offset": 0, "end": "true"},
        data=files.layers[0][:-5000].rpartition(b"\n")[0],
    )
    server.ok("POST", stream.format(2), params={"offset": 0}, data=files.layers[1][:500_000])
    sections, everything = items(server, "datasets/live/sections"), site.stored_blobs()
    site.db.rows("update verdicts set created_at = created_at - interval '10 days'")
    site.db.rows("update recordings set ended_at = ended_at - interval '10 days'")

    site.serve(SWEEPING, "--workers=0")
    site.wait_for_sweeps(2)
    server.ok("PUT", "processes/default", json={"keep_raw_days": 11})
    site.wait_for_sweeps(2)
    assert site.stored_blobs() == everything
    assert site.db.holds("not bool_or(discarded) from recordings")

    server.ok("PUT", "processes/default", json={"keep_raw_days": 9})
    gone = {reviewed["blob"], server.ok("GET", "datasets/live/recordings")[0]["blob"]}
    eventually(lambda: not site.stored_blobs() & gone)
    assert site.stored_blobs() == everything - gone
    frames = [server.request("GET", f"{VERDICTS}/{v['id']}/file") for v in (reviewed, labelled, unreviewed)]
    assert [answer.status_code for answer in frames] == [409, 200, 200]
    assert problem(server.request("GET", stream.format(1))) == (409, "conflict")
    assert items(server, "datasets/live/sections") == sections
    assert server.ok(
        "POST", stream.format(2), params={"offset": 500_000, "end": "true"}, data=files.layers[1][500_000:]
    )
