"""From a grid to a judgement, by the recipe in the ONNX file. Mirrors src/porosity/recipe.rs."""

import math
from pathlib import Path
from typing import NamedTuple

import orjson

from . import preprocessing, workers
from .decode import Grid
from .validity import InputRange


class Judgement(NamedTuple):
    label: str
    probability: float | None
    reason: str | None


class Model:
    def __init__(self, file: Path) -> None:
        self._session = workers.session(file)
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

        recipe = orjson.loads(self._session.get_modelmeta().custom_metadata_map["meltwatch"])["recipe"]
        if recipe["preprocessing"]["input"] != "window" or recipe["preprocessing"]["with_position"]:
            raise ValueError("the peer knows only the default model's preprocessing")
        self.isotherm_c: float = recipe["preprocessing"]["isotherm_c"]
        self.threshold: float = recipe["threshold"]
        self._calibration = recipe["calibration"]
        self._range = InputRange(recipe["range"])

    def judge(self, grid: Grid) -> Judgement:
        window = preprocessing.window(grid)
        measures = preprocessing.measure(window.cells, self.isotherm_c)
        doubt = self._range.doubt(window, measures, self.isotherm_c)
        inputs = preprocessing.inputs(window.cells, measures, self.isotherm_c)
        score = self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))[0].item()
        logit = self._calibration["slope"] * score + self._calibration["intercept"]
        probability = (1 + math.tanh(logit / 2)) / 2
        if doubt not in (None, "novel") or math.isnan(probability):
            return Judgement("undecidable", None, doubt or "novel")
        if probability >= self.threshold:
            return Judgement("bad", probability, None)
        return Judgement("undecidable" if doubt else "good", probability, doubt)
