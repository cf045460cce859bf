import mlflow
import pytest

from clients import graphs
from clients.refusal import refused


@pytest.fixture
def using(plant, monkeypatch):
    """Gives the client a key."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", plant.url)

    def using(**credentials):
        for name, value in credentials.items():
            monkeypatch.setenv(f"MLFLOW_TRACKING_{name.upper()}", value)
        return mlflow.MlflowClient()

    return using


@pytest.mark.parametrize("scheme", ["token", "basic"])
def test_a_key_opens_runs_and_artifacts(using, mes, name, scheme):
    with refused("API key", "UNAUTHENTICATED"):
        using().get_experiment("0")
    client = using(token=mes.key) if scheme == "token" else using(username="any", password=mes.key)
    with mlflow.start_run(experiment_id=client.create_experiment(name)) as run:
        mlflow.log_metric("loss", 1)
        mlflow.onnx.log_model(graphs.scaler(2), name="net", pip_requirements=[], registered_model_name=name)
    assert client.get_run(run.info.run_id).data.metrics == {"loss": 1}
    assert mlflow.onnx.load_model(f"models:/{name}/1").graph.node == graphs.scaler(2).graph.node


def test_a_reader_searches_and_writes_nothing(using, plant, name):
    client = using(token=plant.run("keys", "create", name, "--role", "read")["secret"])
    [run] = client.search_runs([client.get_experiment_by_name("emission").experiment_id])
    assert "model.onnx" in [file.path for file in client.list_artifacts(run.info.run_id)]
    with refused("submit", "PERMISSION_DENIED"):
        client.set_tag(run.info.run_id, "lot", "7")


def test_only_an_admin_moves_an_alias_and_each_move_is_audited(using, plant, mes, name):
    sha256 = graphs.upload(mes, name, graphs.scaler(2))["sha256"]
    with refused("admin", "PERMISSION_DENIED"):
        using(token=mes.key).set_registered_model_alias(name, "champion", "1")
    using(token=plant.key).set_registered_model_alias(name, "champion", "1")
    with refused("admin", "PERMISSION_DENIED"):
        using(token=mes.key).delete_registered_model_alias(name, "champion")
    using(token=plant.key).delete_registered_model_alias(name, "champion")

    entries = [one for one in plant.ok("GET", "audit")["items"] if one["subject"] == f"alias {name}@champion"]
    promotion = {"version": 1, "before": None, "sha256": sha256, "forced": False, "comparison": None}
    assert [(one["actor"], one["action"], one["detail"]) for one in entries] == [
        ("owner", "delete", {"process": None, "before": 1}),
        ("owner", "promote", {"process": None, **promotion}),
    ]
