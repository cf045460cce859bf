"""Workers that are paused or keep dying."""

import signal
import time

from faults.rig.api import ended, items, losses, training
from faults.rig.loads import GAVE_UP
from support.server import eventually

IN_TRANSACTION = (
    "exists (select from pg_stat_activity where datname = current_database() and backend_xid is not null)"
)


def attempt_of(server, run):
    return server.ok("GET", f"jobs/{run['job_id']}")["attempt"]


def crawl_until(worker, condition):
    """Lets time pass for the worker, but little work, and leaves it paused."""

    def probe():
        worker.send_signal(signal.SIGCONT)
        time.sleep(0.004)
        worker.send_signal(signal.SIGSTOP)
        return condition()

    eventually(probe)


def test_a_paused_worker_is_replaced_from_its_checkpoint_and_then_refused(site):
    server, first = site.serve("--workers=0"), site.worker(MELTWATCH_WORKERS="1")
    run = server.ok("POST", "runs", json=training(10_000))

    def curve_beyond(epoch):
        curve = eventually(lambda: len(points := losses(server, run)) > epoch and points)
        assert [point["step"] for point in curve] == list(range(1, len(curve) + 1))
        return curve

    curve_beyond(0)
    crawl_until(first, lambda: site.db.holds(f"count(checkpoint) > 0 and not {IN_TRANSACTION} from jobs"))
    before = curve_beyond(0)

    site.db.expire_leases()
    second = site.worker(MELTWATCH_WORKERS="1")
    resumed, attempt = curve_beyond(len(before) + 50), attempt_of(server, run)
    assert resumed[0] == before[0], "the first epoch was repeated"
    assert [point["value"] for point in resumed[: len(before)]] == [point["value"] for point in before]

    # The second has no slot for this run, so its end shows that the first has given up its own.
    first.send_signal(signal.SIGCONT)
    assert ended(server, "runs/" + server.ok("POST", "runs", json=training(1))["id"])["status"] == "finished"
    assert (curve_beyond(0)[: len(resumed)], attempt_of(server, run)) == (resumed, attempt)

    # Giving up did not take the job out of the queue.
    second.terminate()
    eventually(lambda: attempt_of(server, run) > attempt)


def test_a_worker_that_is_paused_inside_a_transaction_does_not_keep_its_job(site):
    server, paused = site.serve("--workers=0"), site.worker()
    with site.db.locking("artifacts", "share"):
        run = server.ok("POST", "runs", json=training(3))
        eventually(site.db.has_waiter)
        paused.send_signal(signal.SIGSTOP)

    # Here the lease, like the transaction, runs out by itself.
    site.worker()
    finished = ended(server, f"runs/{run['id']}")
    assert (finished["status"], attempt_of(server, run)) == ("finished", 2)

    paused.send_signal(signal.SIGCONT)
    paused.terminate()
    paused.wait()
    assert server.ok("GET", f"runs/{run['id']}") == finished
    assert [each["run_id"] for each in items(server, "models/emission/versions")].count(run["id"]) == 1


def test_a_job_that_keeps_crashing_fails_with_the_reason(site):
    server = site.serve("--workers=0")
    run = server.ok("POST", "runs", json=training(10_000))
    for attempt in range(1, 5):
        worker = site.worker()
        eventually(lambda attempt=attempt: attempt_of(server, run) == attempt)
        worker.kill()
        worker.wait()
        site.db.expire_leases()

    site.worker()
    failed = ended(server, f"runs/{run['id']}")
    assert (failed["status"], failed["model_version"]) == ("failed", None)
    assert GAVE_UP in failed["error"]["detail"]
