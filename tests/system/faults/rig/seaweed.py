"""An S3 store on loopback."""

import contextlib
import itertools
import json
import secrets
import shutil
import subprocess
from pathlib import Path

import pytest
import requests

from faults.rig.postgres import free_ports
from support.server import eventually

PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


class Seaweed:
    def __init__(self, folder):
        weed = shutil.which("weed") or pytest.skip("SeaweedFS's weed is not on PATH")
        ports, secret = dict(zip(PORTS, free_ports(len(PORTS)), strict=True)), secrets.token_hex()
        self._folder, self._numbers, self._ports = folder / "seaweed", itertools.count(), ports.values()
        self._filer = f"http://127.0.0.1:{ports['filer.port']}"
        self.env = {
            "AWS_ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "meltwatch",
            "AWS_SECRET_ACCESS_KEY": secret,
        }
        credentials = [{"accessKey": "meltwatch", "secretKey": secret}]
        identity = {"name": "meltwatch", "credentials": credentials, "actions": ["Admin"]}
        self._folder.mkdir()
        (self._folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self._command = [
            *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=100MiB"),
            *("-master.electionTimeout=500ms", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
            *(f"-{part}.localSocket={self._folder}/{part}.sock" for part in ("filer", "s3")),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for port in self._ports:
            for socket in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket.unlink()

    def _is_ready(self):
        assert self.process.poll() is None, (self._folder / "log").read_text()
        with requests.Session() as http, contextlib.suppress(requests.ConnectionError):
            http.trust_env = False
            # The first write under /buckets makes the bucket.
            written = http.put(f"{self._filer}/buckets/plant/ready", data=bytes(4096))
            return written.ok and http.get(self.env["AWS_ENDPOINT"]).status_code == 403

    def new_prefix(self):
        eventually(self._is_ready)
        return f"s3://plant/store-{next(self._numbers)}"

    def objects(self, prefix):
        """Their names under `prefix`, as the file server behind the S3 interface has them."""

        def under(folder):
            listing = http.get(self._filer + folder, params={"limit": 10_000})
            for entry in (listing.json()["Entries"] or []) if listing.ok else []:
                is_folder = entry["Mode"] >> 31
                yield from under(entry["FullPath"] + "/") if is_folder else [entry["FullPath"]]

        root = f"/buckets/{prefix.removeprefix('s3://')}/"
        with requests.Session() as http:
            http.trust_env, http.headers["Accept"] = False, "application/json"
            return {path.removeprefix(root) for path in under(root)}
