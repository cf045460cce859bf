"""A running `meltwatch serve`, and ways to talk to it."""

import json
import os
import signal
import subprocess
import time

import requests

BINARY = os.environ["MELTWATCH_BINARY"]
SPECS = {"3.1": "/openapi.json", "3.0": "/openapi-3.0.json"}


def environment(**more):
    """The binary's variables, untouched by the developer's own settings."""
    own = {k: v for k, v in os.environ.items() if not k.startswith(("MELTWATCH_", "DATABASE_URL"))}
    return own | {"MELTWATCH_LOG": "warn"} | more


def eventually(probe, patience_s=300):
    """Waits until `probe` gives something. The deadline only ends a hung test."""
    deadline = time.monotonic() + patience_s
    while not (found := probe()):
        assert time.monotonic() < deadline, "the condition never came about"
        time.sleep(0.05)
    return found


class Server:
    """Keeps its store in `folder/data`, and runs client commands in `folder`."""

    def __init__(self, folder, *arguments, listen="127.0.0.1:0", env=None):
        self.folder = folder
        self.key = None
        self.http = requests.Session()
        self.http.trust_env = False
        command = [BINARY, "serve", "--listen", listen, "--device", "cpu", "--data-dir", folder / "data"]
        self.process = subprocess.Popen(
            [*command, *arguments], stdout=subprocess.PIPE, text=True, env=environment(**(env or {}))
        )
        line = self.process.stdout.readline()
        assert line.startswith("Meltwatch is listening on "), "the server did not start"
        self.url = line.split()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.stdout.close()
        return self.process.wait()

    def request(self, method, path, headers=None, **options):
        """`path` lies under `/api/v1` unless it starts with a slash."""
        url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
        credentials = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return self.http.request(method, url, headers=credentials | (headers or {}), **options)

    def ok(self, method, path, **options):
        answer = self.request(method, path, **options)
        assert answer.ok, f"{answer.status_code}: {answer.text}"
        return answer.json() if answer.content else None

    def run(self, *arguments):
        """What a client command prints under `--json`."""
        return json.loads(self.output(*arguments, "--json"))

    def output(self, *arguments):
        env = environment(MELTWATCH_URL=self.url, **({"MELTWATCH_KEY": self.key} if self.key else {}))
        command = [BINARY, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout
