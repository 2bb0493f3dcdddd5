"""The example model on Ray Serve. The arguments are FOLDER ADDRESS BATCH WAIT_SECONDS."""

import sys
from pathlib import Path
from typing import Any

import ray
from ray import serve
from starlette.responses import JSONResponse

from examples.minilm.model import Embeddings, Model


def main(folder: str, address: str, batch: str, wait: str) -> None:
    class MiniLm:
        def __init__(self) -> None:
            self._model = Model(Path(folder), "fp32")

        @serve.batch(max_batch_size=int(batch), batch_wait_timeout_s=float(wait))  # type: ignore[untyped-decorator]
        async def _embed(self, texts: list[str]) -> list[Embeddings]:
            return list(self._model.embed(texts))

        async def __call__(self, request: Any) -> Any:
            if request.method == "GET":
                return JSONResponse({})
            (text,) = (await request.json())["inputs"][0]["data"]
            row = await self._embed(text)
            output = {"name": "embedding", "datatype": "FP32", "shape": [1, len(row)], "data": row.tolist()}
            return JSONResponse({"outputs": [output]})

    ray.init(address="local", include_dashboard=False, _node_ip_address="127.0.0.1")
    serve.start(http_options={"host": address, "port": 8080}, logging_config={"enable_access_log": False})
    deployment = serve.deployment(
        MiniLm, max_ongoing_requests=1000, logging_config={"enable_access_log": False}
    )
    serve.run(deployment.bind(), blocking=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
