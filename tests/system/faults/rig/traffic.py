"""Clients that keep working through a fault, and then hold the store to what it acknowledged."""

import collections
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from support.server import eventually


class Load:
    """One client. It retries as the manual says, and any other refusal fails the test."""

    pause_s = 0.05

    def __init__(self, files, *servers):
        self.files, self.urls = files, [server.url for server in servers]
        self.random, self.steps = random.Random(type(self).__name__), 0
        self.refusals, self.waits_s, self.is_abandoned = collections.Counter(), [], False
        self._http = requests.Session()
        self._http.trust_env = False

    def attempt(self, method, path, **options):
        """The answer, or None if the request may or may not have taken effect."""
        assert not self.is_abandoned
        url = f"{self.random.choice(self.urls)}/api/v1/{path}"
        try:
            answer = self._http.request(method, url, timeout=300, **options)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            self.refusals["no answer"] += 1
            return None
        if answer.ok:
            self.waits_s.append(answer.elapsed.total_seconds())
            return answer.json()
        assert answer.status_code in (429, 503, 507), f"{method} {path}: {answer.text}"
        assert answer.status_code == 507 or "Retry-After" in answer.headers
        self.refusals[answer.status_code] += 1
        return None

    def insist(self, method, path, **options):
        return eventually(lambda: self.attempt(method, path, **options))

    def step(self, number):
        raise NotImplementedError

    def check(self, server):
        raise NotImplementedError


class Traffic:
    """Runs each load on a thread, until the `with` block ends and each has finished its step."""

    def __init__(self, *loads):
        self.loads, self._stop, self._pool = loads, threading.Event(), ThreadPoolExecutor(len(loads))

    def __enter__(self):
        self._threads = [self._pool.submit(self._run, load) for load in self.loads]
        return self

    def __exit__(self, failure, *_):
        self._stop.set()
        for load in self.loads:
            load.is_abandoned = bool(failure)
        self._pool.shutdown()
        for thread in [] if failure else self._threads:
            thread.result()

    def _run(self, load):
        for number in itertools.takewhile(lambda _: not self._stop.is_set(), itertools.count()):
            load.step(number)
            load.steps += 1
            time.sleep(load.pause_s)

    def until(self, condition):
        """Like `eventually`, but a client's failure ends the wait."""

        def probe():
            for thread in self._threads:
                assert not thread.done(), thread.result()
            return condition()

        return eventually(probe)

    def advance(self, steps=2):
        """Waits until every client has got further."""
        goals = [(load, load.steps + steps) for load in self.loads]
        self.until(lambda: all(load.steps >= goal for load, goal in goals))

    def refusals(self):
        return sum((load.refusals.copy() for load in self.loads), collections.Counter())

    def check(self, server):
        for load in self.loads:
            load.check(server)
