"""ONNX models such as users train elsewhere."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def tensor(name, shape, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def model(nodes, inputs, outputs, weights=None, recipe=None):
    constants = [numpy_helper.from_array(np.float32(value), name) for name, value in (weights or {}).items()]
    graph = helper.make_graph(nodes, "graph", inputs, outputs, constants)
    made = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    if recipe is not None:
        helper.set_model_props(made, {"meltwatch": json.dumps(recipe)})
    return made


def linear(shapes, weights, bias, recipe=None):
    """`y` is the inputs, flattened and joined, times `weights` plus `bias`."""
    nodes = [
        *(helper.make_node("Flatten", [name], [f"flat_{name}"]) for name in shapes),
        helper.make_node("Concat", [f"flat_{name}" for name in shapes], ["features"], axis=1),
        helper.make_node("Gemm", ["features", "weights", "bias"], ["y"]),
    ]
    inputs = [tensor(name, shape) for name, shape in shapes.items()]
    return model(nodes, inputs, [tensor("y", ["n", len(bias)])], {"weights": weights, "bias": bias}, recipe)


def scaler(factor, width=20):
    """`y` is `x` times `factor`. The weights are large enough for onnx to save them as external data."""
    return linear({"x": ["n", width]}, factor * np.eye(width), np.zeros(width))


def echo(kind):
    inputs, outputs = [tensor("x", ["n", "m"], kind)], [tensor("y", ["n", "m"], kind)]
    return model([helper.make_node("Identity", ["x"], ["y"])], inputs, outputs)


def ridge(features, targets, penalty):
    """The weights and the bias of a ridge regression on standardised features."""
    mean, deviation = features.mean(axis=0), features.std(axis=0) + 1e-6
    scaled = (features - mean) / deviation
    gram = scaled.T @ scaled + penalty * np.eye(len(mean))
    weights = np.linalg.solve(gram, scaled.T @ (targets - targets.mean(axis=0))) / deviation[:, None]
    return weights, targets.mean(axis=0) - mean @ weights


def upload(server, name, made):
    return server.ok("POST", f"models/{name}/files", data=made.SerializeToString())


def scale_of(server, path):
    """The factor of the served scaler at `path`: a name, perhaps with `/versions/…`."""
    request = {"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 20], "data": [1] * 20}]}
    return server.ok("POST", f"/v2/models/{path}/infer", json=request)["outputs"][0]["data"][0]
