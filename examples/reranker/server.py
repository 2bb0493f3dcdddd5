"""Scores documents for a query with ms-marco-MiniLM-L6-v2, over the Open Inference Protocol.

A row is one `query` with one `document`. Since each row has its own query, the requests of different callers
can share a call.
"""

import argparse
import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from aiohttp import web
from transformers import AutoModelForSequenceClassification, AutoTokenizer

REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
MODEL_NAME = "rerank"

type Pair = tuple[str, str]


class Model:
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        self._tokenizer = AutoTokenizer.from_pretrained(REPOSITORY)
        self._model = AutoModelForSequenceClassification.from_pretrained(REPOSITORY)

    def score(self, pairs: list[Pair]) -> list[float]:
        inputs = self._tokenizer(pairs, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            return [float(logit) for logit in self._model(**inputs).logits.ravel()]


def read_pairs(body: Any) -> list[Pair]:
    match body:
        case {"inputs": [{"name": "query", "data": [*queries]}, {"name": "document", "data": [*documents]}]}:
            if 0 < len(queries) == len(documents) and all(isinstance(t, str) for t in queries + documents):
                return list(zip(queries, documents, strict=True))
    raise ValueError(
        "expected the inputs `query` and `document`, in that order, each with a string for each row"
    )


def make_app(model: Model, concurrency: int) -> web.Application:
    jobs = ThreadPoolExecutor(concurrency)

    async def infer(request: web.Request) -> web.Response:
        try:
            scores = await asyncio.wrap_future(jobs.submit(model.score, read_pairs(await request.json())))
        except ValueError as error:
            return web.json_response({"error": str(error)}, status=400)
        output = {"name": "score", "datatype": "FP32", "shape": [len(scores)], "data": scores}
        return web.json_response({"model_name": MODEL_NAME, "outputs": [output]})

    async def ready(_: web.Request) -> web.Response:
        return web.Response()

    app = web.Application()
    app.router.add_post(f"/v2/models/{MODEL_NAME}/infer", infer)
    app.router.add_get(f"/v2/models/{MODEL_NAME}/ready", ready)
    return app


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    host = parser.parse_args().host
    # Spillway chooses the threads and the jobs, and the profiler the port.
    model = Model(int(os.environ.get("SPILLWAY_THREADS", 1)))
    app = make_app(model, int(os.environ.get("SPILLWAY_CONCURRENCY", 1)))
    web.run_app(app, host=host, port=int(os.environ.get("PORT", 8080)), access_log=None)


if __name__ == "__main__":
    main()
