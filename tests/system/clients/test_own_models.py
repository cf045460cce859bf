"""Models that were fitted elsewhere, behind the porosity and emission endpoints."""

import hashlib

import mlflow
import numpy as np
import pytest

from clients import graphs, recipes
from clients.refusal import refused
from clients.simulated import STATISTICS, forecast_request

OURS = {"process": "outside"}


@pytest.fixture(scope="module", autouse=True)
def outside(server, simulated):
    """A process with data, and without a model of Meltwatch's."""
    server.ok("PUT", "processes/outside", json={})
    simulated.import_into(server, "outside")


@pytest.fixture(params=["directly", "through MLflow"])
def register(request, server, tracking, run_id, tmp_path):
    """Makes a model the next version of a name, and gives its number."""

    def directly(name, made):
        (tmp_path / "made.onnx").write_bytes(made.SerializeToString())
        return server.run("upload", name, tmp_path / "made.onnx")["version"]

    def through_mlflow(name, made):
        with mlflow.start_run(run_id):
            # A score that a run reports of itself must not open the gate.
            mlflow.log_metrics({"test/pr_auc": 1, "test/rmse": 0})
            logged = mlflow.onnx.log_model(made, name="net", pip_requirements=[], registered_model_name=name)
        return int(logged.registered_model_version)

    return directly if request.param == "directly" else through_mlflow


def evaluate(server, dataset, name, version):
    return server.run(
        "evaluate", "--process", "outside", "--dataset", dataset, "--model", f"{name}/{version}"
    )


def test_a_porosity_model_is_evaluated_promoted_and_judges(server, tracking, simulated, register):
    made, scores = recipes.fit_porosity(server, "outside")
    version = register("outside-porosity", made)
    with refused("evaluate it"):
        tracking.set_registered_model_alias("outside-porosity", "champion", version)
    metrics = evaluate(server, "wall", "outside-porosity", version)["metrics"]
    assert metrics["test/pr_auc"] > 0.9
    tracking.set_registered_model_alias("outside-porosity", "champion", version)

    form = [("frame", path.read_bytes()) for path in simulated.is_porous]
    verdicts = server.ok("POST", "porosity/batches/multipart", params=OURS, files=form)["verdicts"]
    is_bad = [verdict["label"] == "bad" for verdict in verdicts]
    assert np.mean(np.equal(is_bad, list(simulated.is_porous.values()))) > 0.95
    # The calibration is a logistic curve, so this holds only if serving and training got the same inputs.
    probabilities = np.array([verdict["probability"] for verdict in verdicts])
    expected = [scores[path.name] for path in simulated.is_porous]
    assert np.corrcoef(expected, np.log(probabilities / (1 - probabilities)))[0, 1] > 0.99999
    served = server.request("GET", f"models/outside-porosity/versions/{version}/file").content
    assert verdicts[0]["model"]["sha256"] == hashlib.sha256(served).hexdigest()
    assert verdicts[0]["simulated"]
    explained = verdicts[is_bad.index(True)]["id"]
    assert server.ok("GET", f"porosity/predictions/{explained}/explanation")["influence"]


def test_an_emission_model_is_evaluated_promoted_and_forecasts(server, simulated, register, name):
    sections = server.ok("GET", "datasets/build/sections", params=OURS | {"limit": 10_000})["items"]
    made, forecast = recipes.fit_emission(sections)
    version = register("outside-emission", made)
    metrics = evaluate(server, "build", "outside-emission", version)["metrics"]
    assert metrics["test/rmse"] < metrics["test/persistence_rmse"]
    server.run("promote", "outside-emission", version)

    request = forecast_request(server, "outside")
    answer = server.ok("POST", "emission/forecasts", params=OURS, json=request)
    assert [answer[key] for key in STATISTICS] == pytest.approx(forecast(request["sections"]), rel=1e-4)
    assert answer["low"]["mean"] < answer["mean"] < answer["high"]["mean"]
    assert (answer["model"]["version"], answer["simulated"]) == (version, True)
    simulated.stream_into(server, name, **OURS)
    alarms = server.ok("GET", "alarms", params=OURS | {"dataset": name})["items"]
    assert {alarm["model"]["version"] for alarm in alarms} == {version}


@pytest.mark.parametrize(
    ("recipe", "shape", "outputs", "dataset"),
    [
        ({"kind": "porosity", "input": "window"}, [1, 32, 32], 1, "wall"),
        ({"kind": "porosity", "input": "jet"}, [3, 224, 224], 1, "wall"),
        ({"kind": "emission", "window": 3, "features": "all"}, [14, 3], 6, "build"),
        ({"kind": "emission", "window": 1, "features": "physical"}, [8, 1], 6, "build"),
    ],
    ids=["window", "jet", "all", "physical"],
)
def test_a_useless_model_of_any_recipe_fails_the_gate(server, tracking, recipe, shape, outputs, dataset):
    name = f"outside-{recipe['kind']}"
    made = graphs.linear({"x": ["n", *shape]}, np.zeros((np.prod(shape), outputs)), np.ones(outputs), recipe)
    version = graphs.upload(server, name, made)["version"]
    forced = server.request(
        "PUT", f"models/{name}/aliases/champion", json={"version": version, "force": True}
    )
    assert forced.json()["code"] == "promotion_refused"

    evaluate(server, dataset, name, version)
    with refused("does not beat"):
        tracking.set_registered_model_alias(name, "champion", version)
    answer = server.request("PUT", f"models/{name}/aliases/champion", json={"version": version})
    assert answer.json()["code"] == "promotion_refused"


def test_a_file_that_meltwatch_trained_forecasts_the_same_in_another_process(server):
    file = server.request("GET", "models/emission/versions/1/file").content
    version = server.ok("POST", "models/outside-emission/files", data=file)
    request = forecast_request(server)
    own, uploaded = (
        server.ok("POST", "emission/forecasts", params={"model": model}, json=request)
        for model in ["emission/1", f"outside-emission/{version['version']}"]
    )
    assert uploaded | {"model": None} == own | {"model": None}
    assert (version["simulated"], version["scores"]) == (True, None)
