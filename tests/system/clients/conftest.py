"""Two servers with trained models serve all tests, so each test picks names of its own."""

import copy
import os
import re

import pytest

from clients.receiver import Receiver
from clients.simulated import Simulated
from support.server import Server

for variable in [name for name in os.environ if name.startswith("MLFLOW_")]:
    del os.environ[variable]
# The client would otherwise report its use, and retry a 500 for minutes.
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}


@pytest.fixture(scope="package")
def start(shared_folder):
    """Starts a server on the store of a given name."""

    def start(name, *arguments):
        (shared_folder / name).mkdir(exist_ok=True)
        return Server(shared_folder / name, *arguments)

    return start


@pytest.fixture(scope="package")
def simulated(shared_folder):
    return Simulated(shared_folder / "simulated")


@pytest.fixture(scope="package")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="package")
def server(start, simulated):
    """Has no keys."""
    with start("open") as server:
        simulated.train_on(server)
        yield server


@pytest.fixture(scope="package")
def plant(start, simulated, receiver):
    """Has keys, and may post to the receiver. Calls as an admin."""
    with start("plant", "--webhook-hosts", receiver.host) as plant:
        plant.key = plant.run("keys", "create", "owner", "--role", "admin")["secret"]
        simulated.train_on(plant)
        yield plant


@pytest.fixture(scope="package")
def mes(plant):
    """The plant, called with a key that may submit."""
    mes = copy.copy(plant)
    mes.key = plant.run("keys", "create", "mes", "--role", "submit")["secret"]
    return mes


@pytest.fixture(scope="package")
def frames(plant, simulated):
    return simulated.frames_by_verdict(plant)


@pytest.fixture
def name(request):
    """A name that no other test uses."""
    return re.sub(r"\W+", "-", request.node.name.removeprefix("test_")).strip("-")[:200]


@pytest.fixture
def tracking(server, monkeypatch, tmp_path):
    """MLflow's client, which knows only the server's address."""
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
    monkeypatch.chdir(tmp_path)
    # `set_experiment` would otherwise outlast its test.
    monkeypatch.setattr("mlflow.tracking.fluent._active_experiment_id", None)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "0")
    return mlflow.MlflowClient()


@pytest.fixture
def experiment(tracking, name):
    return tracking.create_experiment(name)


@pytest.fixture
def run_id(tracking, experiment):
    return tracking.create_run(experiment).info.run_id
