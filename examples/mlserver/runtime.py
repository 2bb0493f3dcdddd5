"""all-MiniLM-L6-v2 as an MLServer runtime. From the repository's root:

    PYTHONPATH=. MLSERVER_MODEL_URI=FOLDER mlserver start examples/mlserver

FOLDER is one that `python -m examples.minilm.prepare FOLDER` has filled.
"""

import os
from pathlib import Path

from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceRequest, InferenceResponse

from examples.minilm.model import Model


class MiniLm(MLModel):
    async def load(self) -> bool:
        threads = int(os.environ.get("SPILLWAY_THREADS", 1))
        self._model = Model(Path(os.environ["MLSERVER_MODEL_URI"]), "fp32", threads)
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        texts = [text.decode() if isinstance(text, bytes) else text for text in payload.inputs[0].data]
        rows = self._model.embed(texts)
        return InferenceResponse(model_name=self.name, outputs=[NumpyCodec.encode_output("embedding", rows)])
