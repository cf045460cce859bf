import numpy as np
import onnx
import pytest
from onnx import helper

from clients import graphs
from clients.recipes import EMISSION, POROSITY
from clients.refusal import refused
from clients.simulated import forecast_request


def forecaster(recipe=EMISSION, shape=("n", 6, 10), outputs=6):
    return graphs.linear({"x": shape}, np.ones((np.prod(shape[1:]), outputs)), np.zeros(outputs), recipe)


def with_operator(kind, domain):
    made = forecaster()
    made.graph.node.append(helper.make_node(kind, ["y"], ["z"], domain=domain))
    made.opset_import.append(helper.make_opsetid(domain or "ai.onnx.ml", 1))
    return made


UNFIT = {
    "empty": (b"", ""),
    "text": (b"This is no model.", "ONNX"),
    "cut off": (forecaster().SerializeToString()[:900], "damaged"),
    "no recipe": (forecaster(None), "meltwatch"),
    "a list for a recipe": (forecaster([1]), ""),
    "another kind": (forecaster(POROSITY), "porosity"),
    "a misspelt key": (forecaster(EMISSION | {"windows": 10}), "windows"),
    "no window": (forecaster(EMISSION | {"window": 0}), "window"),
    "another window": (forecaster(EMISSION | {"window": 5}), "[-1, 6, 5]"),
    "a fixed batch": (forecaster(shape=(1, 6, 10)), "[1, 6, 10]"),
    "five outputs": (forecaster(outputs=5), "outputs"),
    "an unknown operator": (with_operator("Melt", ""), "Melt"),
    "a vendor's operator": (with_operator("Gelu", "com.microsoft"), "com.microsoft"),
}


@pytest.mark.parametrize("fault", UNFIT)
def test_an_unfit_file_is_refused_and_the_champion_keeps_serving(server, tracking, run_id, tmp_path, fault):
    made, words = UNFIT[fault]
    file = made if isinstance(made, bytes) else made.SerializeToString()

    def state():
        forecast = server.ok("POST", "emission/forecasts", json=forecast_request(server))
        return forecast, server.ok("GET", "models/emission/versions")

    before = state()
    problem = server.request("POST", "models/emission/files", data=file).json()
    assert (problem["status"], problem["code"]) == (422, "invalid_model")
    assert words in f"{problem.get('field')}: {problem['detail']}"
    (tmp_path / "model.onnx").write_bytes(file)
    tracking.log_artifact(run_id, "model.onnx")
    with refused(words):
        tracking.create_model_version("emission", f"runs:/{run_id}/model.onnx")
    assert state() == before


@pytest.mark.parametrize("spelling", ["absolute", "relative", "bare"])
def test_a_model_cannot_read_a_file_that_did_not_come_with_it(server, tracking, run_id, name, spelling):
    made, file = graphs.scaler(2), server.folder / "weights.bin"
    weights = made.graph.initializer[0]
    file.write_bytes(weights.raw_data)
    location = {"absolute": str(file), "relative": "../weights.bin", "bare": "weights.bin"}[spelling]
    weights.external_data.add(key="location", value=location)
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.ClearField("raw_data")

    problem = server.request("POST", f"models/{name}/files", data=made.SerializeToString()).json()
    assert (problem["code"], "did not come with it" in problem["detail"]) == ("invalid_model", True)
    assert server.request("GET", f"models/{name}").status_code == 404
    (server.folder / "model.onnx").write_bytes(made.SerializeToString())
    tracking.log_artifact(run_id, server.folder / "model.onnx", "export")
    tracking.create_registered_model(name)
    with refused("did not come with it"):
        tracking.create_model_version(name, f"runs:/{run_id}/export")
