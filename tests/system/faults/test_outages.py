"""Postgres or the blob store goes away, and comes back."""

import psutil

from faults.rig.api import CHAMPION, VERDICTS, events, problem
from faults.rig.loads import Stream, Verdicts, plant
from faults.rig.site import worker_of
from faults.rig.traffic import Traffic
from support.server import eventually


def test_all_processes_outlast_restarts_of_postgres(site, postgres, files):
    server, other, worker = site.serve(), site.serve("--workers=0"), site.worker()
    own_worker = worker_of(server)
    with Traffic(*plant(files, server)) as traffic:
        for mode in ("fast", "immediate"):
            traffic.advance()
            postgres.stop(mode)
            try:
                answer = server.request("POST", VERDICTS, data=files.frame(0))
                assert (problem(answer), answer.headers["Retry-After"]) == ((503, "unavailable"), "1")
                assert [server.request("GET", at).status_code for at in ("/healthz", "/readyz")] == [200, 503]
            finally:
                postgres.start()
        traffic.advance()

    traffic.check(server)
    assert set(traffic.refusals()) <= {503}
    assert (worker.poll(), worker_of(server)) == (None, own_worker)

    # Notifications get through again.
    eventually(lambda: other.request("GET", "/readyz").ok)
    with other.request("GET", "events/stream?kind=alias", stream=True) as stream:
        server.ok("PUT", CHAMPION, json={"version": 2, "force": True})
        assert next(events(stream))["data"]["version"] == 2
    eventually(lambda: other.ok("POST", VERDICTS, data=files.frame(0))["model"]["version"] == 2)


def test_the_private_postgres_is_started_again_when_it_is_killed(sites, trained, files):
    site = sites()
    site.run("restore", trained)
    server = site.serve("--workers=0")
    with Traffic(Verdicts(files, server), Stream(files, server)) as traffic:
        traffic.advance()
        pid_file = site.folder / "data/postgres/data/postmaster.pid"
        killed = pid_file.read_text().split()[0]
        psutil.Process(int(killed)).kill()
        traffic.until(lambda: pid_file.read_text().split()[:1] not in ([killed], []))
        traffic.advance()

    traffic.check(server)
    assert set(traffic.refusals()) <= {503}
