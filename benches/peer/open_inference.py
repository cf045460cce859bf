"""MLServer's REST interface on an ONNX file.

Its own worker pool would pickle each request through one front process, which costs more than the
network does. So each core has a whole server that infers in place, without metrics, gzip or logs.
"""

import argparse
import asyncio
from functools import partial

import numpy as np
from fastapi import FastAPI
from mlserver import MLModel, ModelSettings, Settings
from mlserver.handlers import DataPlane, ModelRepositoryHandlers
from mlserver.registry import MultiModelRegistry
from mlserver.repository import ModelRepositoryFactory
from mlserver.rest.app import create_app
from mlserver.types import InferenceRequest, InferenceResponse, ResponseOutput

from . import workers


class OnnxModel(MLModel):
    async def load(self) -> bool:
        self._session = workers.session(self.settings.parameters.uri)
        self._outputs = [output.name for output in self._session.get_outputs()]
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        inputs = {
            tensor.name: np.array(tensor.data.root, np.float32).reshape(tensor.shape)
            for tensor in payload.inputs
        }
        outputs = [
            ResponseOutput(name=name, shape=list(values.shape), datatype="FP32", data=values.ravel().tolist())
            for name, values in zip(self._outputs, self._session.run(self._outputs, inputs), strict=True)
        ]
        return InferenceResponse(model_name=self.name, outputs=outputs)


def application(name: str, file: str) -> FastAPI:
    settings = Settings(debug=False, parallel_workers=0, metrics_endpoint=None, gzip_enabled=False)
    registry = MultiModelRegistry()
    asyncio.run(registry.load(ModelSettings(name=name, implementation=OnnxModel, parameters={"uri": file})))
    repository = ModelRepositoryHandlers(ModelRepositoryFactory.resolve_model_repository(settings), registry)
    app: FastAPI = create_app(settings, DataPlane(settings, registry), repository)
    return app


def main() -> None:
    parser = argparse.ArgumentParser(prog="peer.open_inference")
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--name", required=True)
    parser.add_argument("--model", required=True)
    options = parser.parse_args()
    workers.serve(partial(application, options.name, options.model), options.port)


if __name__ == "__main__":
    main()
