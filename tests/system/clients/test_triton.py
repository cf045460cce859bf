import numpy as np
import onnxruntime
import pytest
import tritonclient.http as triton
from onnx import helper
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from clients import graphs

encodings = pytest.mark.parametrize("binary", [True, False], ids=["binary", "json"])
ONES = np.ones((2, 20), np.float32)


@pytest.fixture(scope="module")
def client(server):
    for factor in [2, 3]:
        graphs.upload(server, "scaler", graphs.scaler(factor))
    with triton.InferenceServerClient(server.url.removeprefix("http://"), concurrency=8) as client:
        yield client


def inputs(arrays, binary=True):
    described = (triton.InferInput(k, v.shape, np_to_triton_dtype(v.dtype)) for k, v in arrays.items())
    return [one.set_data_from_numpy(arrays[one.name()], binary) for one in described]


def infer(client, model, arrays, binary=True, output="y", **options):
    wanted = [triton.InferRequestedOutput(output, binary)]
    return client.infer(model, inputs(arrays, binary), outputs=wanted, **options).as_numpy(output)


def test_the_server_and_its_models_describe_themselves(client):
    assert client.is_server_live() and client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.get_model_metadata("scaler") == {
        "name": "scaler",
        "versions": ["1", "2"],
        "platform": "onnxruntime_onnx",
        "inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 20]}],
        "outputs": [{"name": "y", "datatype": "FP32", "shape": [-1, 20]}],
    }
    config = client.get_model_config("scaler", "1")
    assert config["input"] == [{"name": "x", "data_type": "TYPE_FP32", "dims": [-1, 20]}]
    assert [client.is_model_ready("scaler", version) for version in ["", "1", "3"]] == [True, True, False]
    index = {(entry["name"], entry["version"]) for entry in client.get_model_repository_index()}
    assert index >= {("porosity", "1"), ("emission", "1"), ("scaler", "1"), ("scaler", "2")}


@encodings
@pytest.mark.parametrize("model", ["porosity", "emission", "scaler"])
def test_outputs_are_those_of_the_downloaded_file(server, client, model, binary):
    session = onnxruntime.InferenceSession(server.request("GET", f"models/{model}/versions/1/file").content)
    metadata, random = client.get_model_metadata(model, "1"), np.random.default_rng(0)
    arrays = {one["name"]: random.random([5, *one["shape"][1:]], np.float32) for one in metadata["inputs"]}
    for output, expected in zip(metadata["outputs"], session.run(None, arrays), strict=True):
        found = infer(client, model, arrays, binary, output["name"], model_version="1")
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6, strict=True)


def test_without_a_version_the_champion_answers_or_else_the_newest(server, client, name):
    def answering():
        answer = client.infer(name, inputs({"x": ONES}), request_id="r1")
        return answer.get_response()["id"], answer.get_response()["model_version"], answer.as_numpy("y")[0, 0]

    for version in [1, 2]:
        graphs.upload(server, name, graphs.scaler(10 * version))
        assert answering() == ("r1", str(version), 10 * version)
    server.run("promote", name, 1)
    assert answering() == ("r1", "1", 10)
    server.run("promote", name, 2, "--alias", "next")
    assert infer(client, name, {"x": ONES}, model_version="next")[0, 0] == 20


@encodings
@pytest.mark.parametrize(
    "values",
    [
        np.float32([[np.nan, np.inf, -np.inf], [1 / 3, 1e-45, 3.4028235e38]]),
        np.float64([[np.nan, 0.1 + 0.2, 5e-324]]),
        np.int64([[-(2**63), 2**63 - 1]]),
        np.uint64([[2**64 - 1]]),
        np.int8([[-128, 127]]),
        np.array([[True, False]]),
        np.array([["", "NaN"], ['"größe"\\', "熔池"]], object),
        np.zeros((0, 3), np.int32),
    ],
    ids=lambda values: str(values.dtype),
)
def test_each_datatype_comes_back_exactly(server, client, name, values, binary):
    graphs.upload(server, name, graphs.echo(helper.np_dtype_to_tensor_dtype(values.dtype)))
    found = infer(client, name, {"x": values}, binary)
    if binary and values.dtype == object:
        found = np.vectorize(bytes.decode, [object])(found)
    np.testing.assert_array_equal(found, values, strict=True)


@encodings
@pytest.mark.parametrize("packing", ["gzip", "deflate"])
def test_a_request_may_be_packed(client, packing, binary):
    options = {"request_compression_algorithm": packing, "response_compression_algorithm": packing}
    np.testing.assert_equal(infer(client, "scaler", {"x": ONES}, binary, **options), 3 * ONES)


def test_requests_in_flight_get_their_own_answers(client):
    arrays = [np.full((1 + index % 3, 20), index, np.float32) for index in range(8)]
    pending = [client.async_infer("scaler", inputs({"x": array})) for array in arrays]
    for request, array in zip(pending, arrays, strict=True):
        np.testing.assert_array_equal(request.get_result().as_numpy("y"), 3 * array, strict=True)


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        (lambda client: infer(client, "nobody", {"x": ONES}), "404", "no model nobody"),
        (lambda client: infer(client, "scaler", {"x": ONES}, model_version="9"), "404", "scaler/9"),
        (lambda client: infer(client, "scaler", {"z": ONES}), "400", "z: is none of the model's: x"),
        (lambda client: infer(client, "scaler", {}), "400", "x: is missing"),
        (lambda client: infer(client, "scaler", {"x": ONES[:, :3]}), "400", "shape"),
        (lambda client: infer(client, "scaler", {"x": np.float64(ONES)}), "400", "must be FP32"),
        (lambda client: infer(client, "scaler", {"x": ONES}, output="z"), "400", "none of the model's: y"),
        (lambda client: client.load_model("scaler"), "404", "does not support"),
        (lambda client: client.get_inference_statistics("scaler"), "404", "does not support"),
    ],
)
def test_an_error_says_what_is_wrong(client, call, status, words):
    with pytest.raises(InferenceServerException, match=words) as caught:
        call(client)
    assert caught.value.status() == status


def test_a_key_goes_in_a_header(mes):
    with triton.InferenceServerClient(mes.url.removeprefix("http://")) as client:
        assert client.is_server_ready()
        with pytest.raises(InferenceServerException, match="API key"):
            client.get_model_metadata("emission")
        assert client.is_model_ready("emission", headers={"Authorization": f"Bearer {mes.key}"})
