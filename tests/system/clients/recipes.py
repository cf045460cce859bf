"""Models that are fitted to the inputs of the recipes in docs/own-models.md."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clients import graphs
from clients.simulated import STATISTICS

POROSITY = {"kind": "porosity", "input": "window", "measures": True}
POROSITY_SHAPES = {"image": ["n", 1, 32, 32], "measures": ["n", 15]}
EMISSION = {"kind": "emission", "window": 10, "features": "statistical"}
EMISSION_SHAPES = {"sections": ["n", 6, 10]}


def fit_porosity(server, process):
    """A model, and its score for each frame of the dataset `wall`, by name."""
    frames = server.ok("GET", "datasets/wall/frames", params={"process": process, "limit": 10_000})["items"]
    query = {"process": process, "input": "window"}
    inputs = [
        server.ok("GET", f"datasets/wall/frames/{frame['id']}/inputs", params=query) for frame in frames
    ]
    features = np.array([one["image"] + one["measures"] for one in inputs])
    weights, bias = graphs.ridge(features, np.float64([[frame["label"] == "bad"] for frame in frames]), 10)
    scores = dict(zip((frame["name"] for frame in frames), (features @ weights + bias)[:, 0], strict=True))
    return graphs.linear(POROSITY_SHAPES, weights, bias, POROSITY), scores


def statistics(sections):
    """A row for each statistic, and a column for each section."""
    return np.array([[section[name] for section in sections] for name in STATISTICS])


def fit_emission(sections):
    """A model, and a function that forecasts as it does."""
    layers = {}
    for section in sections:
        layers.setdefault((section["part"], section["layer"]), []).append(section)
    spans = np.concatenate([sliding_window_view(statistics(layer), (6, 11))[0] for layer in layers.values()])
    weights, bias = graphs.ridge(spans[..., :10].reshape(-1, 60), spans[..., 10], 1)
    return (
        graphs.linear(EMISSION_SHAPES, weights, bias, EMISSION),
        lambda last: statistics(last).ravel() @ weights + bias,
    )
