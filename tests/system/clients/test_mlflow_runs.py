import math

import mlflow
import numpy as np
import pytest
import requests
from mlflow.entities import Metric, Param, RunTag, ViewType

from clients.refusal import MISSING, refused


def test_a_training_script_needs_only_the_address(server, tracking, name):
    mlflow.set_experiment(name)
    with mlflow.start_run(run_name="first", tags={"powder": "lot 7"}, description="A try") as run:
        mlflow.log_params({"rate": 0.01, "größe": ""})
        for step, loss in enumerate([3.0, 2.0, 0.1]):
            mlflow.log_metric("train/loss", loss, step)
        with mlflow.start_run(nested=True) as child:
            mlflow.log_metrics({"a": 1, "b": 2}, synchronous=False).wait()

    found = mlflow.get_run(run.info.run_id)
    assert (found.info.run_name, found.info.status) == ("first", "FINISHED")
    assert found.info.end_time >= found.info.start_time
    assert (found.data.params, found.data.metrics) == ({"rate": "0.01", "größe": ""}, {"train/loss": 0.1})
    assert found.data.tags.items() >= {"powder": "lot 7", "mlflow.note.content": "A try"}.items()
    assert mlflow.get_parent_run(child.info.run_id).info.run_id == run.info.run_id
    assert list(mlflow.search_runs(filter_string="metrics.b = 2")["run_id"]) == [child.info.run_id]
    own = server.ok("GET", f"runs/{run.info.run_id}")
    assert (own["name"], own["status"], own["metrics"]) == ("first", "finished", {"train/loss": 0.1})


def test_a_run_fails_resumes_and_is_renamed(tracking, run_id):
    with pytest.raises(ZeroDivisionError), mlflow.start_run(run_id):
        raise ZeroDivisionError
    assert tracking.get_run(run_id).info.status == "FAILED"
    with mlflow.start_run(run_id):
        assert tracking.get_run(run_id).info.status == "RUNNING"
        mlflow.set_tags({"mlflow.runName": "second", "draft": "yes"})
        mlflow.delete_tag("draft")
    found = tracking.get_run(run_id)
    assert (found.info.run_name, found.data.tags) == ("second", {"mlflow.runName": "second"})


def test_experiments_change_and_come_back(tracking, experiment, run_id, name):
    assert tracking.get_experiment("0").name == "Default"
    with refused(code="RESOURCE_ALREADY_EXISTS"):
        tracking.create_experiment(name)
    tracking.rename_experiment(experiment, f"/plant/{name}")
    for key in ["kept", "dropped"]:
        tracking.set_experiment_tag(experiment, key, name)
    tracking.delete_experiment_tag(experiment, "dropped")
    assert tracking.get_experiment_by_name(name) is None
    assert tracking.get_experiment_by_name(f"/plant/{name}").tags == {"kept": name}

    def seen(view):
        found = tracking.search_experiments(view, filter_string=f"tags.kept = '{name}'", order_by=["name"])
        return [one.experiment_id for one in found]

    tracking.delete_experiment(experiment)
    assert (seen(ViewType.ACTIVE_ONLY), seen(ViewType.DELETED_ONLY)) == ([], [experiment])
    assert tracking.get_run(run_id).info.lifecycle_stage == "deleted"
    with refused():
        tracking.create_run(experiment)
    tracking.restore_experiment(experiment)
    assert seen(ViewType.ACTIVE_ONLY) == [experiment]
    assert tracking.get_run(run_id).info.lifecycle_stage == "active"


def test_a_deleted_run_takes_nothing_until_it_is_restored(tracking, experiment, run_id):
    tracking.delete_run(run_id)
    assert tracking.search_runs([experiment]) == []
    assert len(tracking.search_runs([experiment], run_view_type=ViewType.DELETED_ONLY)) == 1
    for log in [tracking.log_metric, tracking.log_param, tracking.set_tag]:
        with pytest.raises(mlflow.MlflowException, match="the run is deleted"):
            log(run_id, "late", 1)
    tracking.restore_run(run_id)
    tracking.log_metric(run_id, "late", 2)
    assert tracking.search_runs([experiment])[0].data.metrics == {"late": 2}
    with refused(code=MISSING):
        tracking.log_metric("0" * 32, "late", 1)


def test_values_come_back_exactly(tracking, experiment, run_id):
    values = {"nan": math.nan, "up": math.inf, "down": -math.inf, "tiny": 5e-324, "third": 1 / 3, "zero": 0.0}
    for key, value in values.items():
        tracking.log_metric(run_id, key, value)
    np.testing.assert_equal(tracking.search_runs([experiment])[0].data.metrics, values)
    history = {key: tracking.get_metric_history(run_id, key)[0].value for key in values}
    np.testing.assert_equal(history, values)


def test_the_latest_point_is_the_greatest_by_step_time_and_value(tracking, run_id):
    points = [(1, 9, 9.0), (2, 5, 2.0), (2, 5, 1.0), (2, 4, 8.0), (-1, 9, 7.0), (2, 5, 2.0)]
    for step, time, value in points:
        tracking.log_metric(run_id, "loss", value, time, step)
    history = tracking.get_metric_history(run_id, "loss")
    assert [(point.step, point.timestamp, point.value) for point in history] == sorted(set(points))
    assert tracking.get_run(run_id).data.metrics == {"loss": 2.0}
    assert tracking.get_metric_history(run_id, "other") == []


def test_a_history_longer_than_the_clients_page_comes_whole(tracking, run_id):
    steps = range(25_010)
    tracking.log_batch(run_id, [Metric("loss", step if step % 7 else math.nan, 1, step) for step in steps])
    assert [point.step for point in tracking.get_metric_history(run_id, "loss")] == list(steps)


def test_a_batch_is_all_or_nothing(tracking, run_id):
    for _ in range(2):
        tracking.log_param(run_id, "rate", "0.1")
    before = tracking.get_run(run_id).to_dictionary()
    params = [Param("new", "1"), Param("rate", "0.2")]
    with pytest.raises(mlflow.MlflowException, match="a param cannot change"):
        tracking.log_batch(run_id, [Metric("loss", 1, 1, 0)], params, [RunTag("a", "b")])
    with refused():
        tracking.log_batch(run_id, [Metric("loss", 1, 1, 0)], params[:1], [RunTag("a", "\0")])
    assert tracking.get_run(run_id).to_dictionary() == before
    assert tracking.get_metric_history(run_id, "loss") == []


def test_a_dataset_is_logged_once(tracking, run_id):
    dataset = mlflow.data.from_numpy(np.eye(3), source="frames.npy", name="frames")
    with mlflow.start_run(run_id):
        for _ in range(2):
            mlflow.log_input(dataset, context="training")
    [found] = tracking.get_run(run_id).inputs.dataset_inputs
    assert (found.dataset.name, found.dataset.digest) == ("frames", dataset.digest)
    assert [(tag.key, tag.value) for tag in found.tags] == [("mlflow.data.context", "training")]


def test_the_client_sees_meltwatchs_runs_and_cannot_change_their_results(server, tracking):
    [run] = tracking.search_runs([tracking.get_experiment_by_name("porosity").experiment_id])
    run_id = run.info.run_id
    own = server.ok("GET", f"runs/{run_id}")
    assert (run.info.status, run.data.params) == ("FINISHED", own["params"])
    assert run.data.metrics["test/pr_auc"] == own["metrics"]["test/pr_auc"]
    assert run.data.tags["meltwatch.simulated"] == "true"
    assert [used.dataset.digest for used in run.inputs.dataset_inputs] == own["snapshots"]
    assert tracking.get_metric_history(run_id, "train/loss")
    assert mlflow.artifacts.load_dict(f"runs:/{run_id}/config.json")["fit.epochs"] == 2

    with refused("Meltwatch trained this run"):
        tracking.log_metric(run_id, "test/pr_auc", 1, step=10**6)
    with pytest.raises(requests.HTTPError, match="never change"):
        tracking.log_text(run_id, "other", "model.onnx")
    with mlflow.start_run(run_id):
        mlflow.set_tag("powder", "lot 7")
        mlflow.log_text("Checked.", "notes.txt")
    assert server.ok("GET", f"runs/{run_id}") == own | {"tags": own["tags"] | {"powder": "lot 7"}}
