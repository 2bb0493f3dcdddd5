"""all-MiniLM-L6-v2 on KServe's Python server, over the V1, Open Inference (REST and gRPC) and OpenAI APIs.

From the repository's root, with a FOLDER that `python -m examples.minilm.prepare FOLDER` has filled:

    python -m examples.kserve.server --folder FOLDER
"""

import argparse
import base64
import os
from pathlib import Path
from typing import Any

import grpc
import kserve
from kserve import InferOutput, InferRequest, InferResponse, model_server

from examples.minilm.model import Model

NAME = "minilm-fp32"


class MiniLm(kserve.Model):
    def __init__(self, folder: Path) -> None:
        super().__init__(NAME)
        self._model = Model(folder, "fp32", int(os.environ.get("SPILLWAY_THREADS", 1)))
        self.ready = True

    async def predict(self, payload: Any, headers: Any = None, response_headers: Any = None) -> Any:
        if not isinstance(payload, InferRequest):
            return {"predictions": self._model.embed(payload["instances"]).tolist()}
        texts = [text.decode() if isinstance(text, bytes) else text for text in payload.inputs[0].as_numpy()]
        rows = self._model.embed(texts)
        output = InferOutput("embedding", list(rows.shape), "FP32")
        output.set_data_from_numpy(rows, binary_data=payload.use_binary_outputs)
        return InferResponse(
            payload.id,
            self.name,
            [output],
            use_binary_outputs=payload.use_binary_outputs,
            requested_outputs=payload.request_outputs,
        )

    async def embeddings(self, body: dict[str, Any]) -> dict[str, Any]:
        """KServe's own OpenAI routes need vLLM installed."""
        rows = self._model.embed([body["input"]] if isinstance(body["input"], str) else body["input"])
        packed = body.get("encoding_format") == "base64"
        values = [base64.b64encode(row.tobytes()).decode() if packed else row.tolist() for row in rows]
        data = [{"object": "embedding", "index": i, "embedding": value} for i, value in enumerate(values)]
        return {"object": "list", "model": body["model"], "data": data}


def listen_only_on(host: str) -> None:
    """KServe has no such setting, and listens on every address."""

    class Server(model_server.RESTServer):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            self.config.host = host

    model_server.RESTServer = Server

    bracketed = f"[{host}]" if ":" in host else host
    new_grpc_server = grpc.aio.server

    def grpc_server(*args: Any, **kwargs: Any) -> Any:
        server = new_grpc_server(*args, **kwargs)
        listen = server.add_insecure_port
        server.add_insecure_port = lambda address: listen(address.replace("[::]", bracketed))
        return server

    grpc.aio.server = grpc_server


def main() -> None:
    parser = argparse.ArgumentParser(parents=[model_server.parser], description=__doc__)
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--host", default="127.0.0.1")
    args = parser.parse_args()
    listen_only_on(args.host)
    model = MiniLm(args.folder)
    model_server.app.post("/v1/embeddings")(model.embeddings)
    kserve.ModelServer().start([model])


if __name__ == "__main__":
    main()
