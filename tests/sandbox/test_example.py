import asyncio
import json

import durationpy
import numpy as np
import pytest
from aiohttp.test_utils import TestClient, TestServer

from examples.minilm.model import Model, sample_texts
from examples.minilm.prepare import accuracies
from examples.minilm.server import make_app
from tools.sandbox.demo.answers import TOLERANCE, AnswerKey
from tools.sandbox.demo.stage import MODEL, OBJECTIVE_SECONDS, OBJECTIVE_SHARE, example_service, prepare_model


@pytest.fixture(scope="module")
def model():
    prepare_model()
    return Model(MODEL, "fp32")


def infer(model, body):
    async def call():
        async with TestClient(TestServer(make_app(model.embed, concurrency=1, max_batch=4))) as client:
            response = await client.post("/v2/models/minilm/infer", data=body)
            return response.status, await response.json()

    return asyncio.run(call())


def request(texts, **changes):
    tensor = {"name": "text", "datatype": "BYTES", "shape": [len(texts)], "data": texts}
    return json.dumps({"id": "mine", "inputs": [tensor | changes]})


def test_the_service_states_the_measured_accuracies_and_the_objective_that_the_demo_judges(model):
    spec = example_service()["spec"]
    declared = {variant["name"]: variant["accuracy"] for variant in spec["variants"]}
    assert declared == pytest.approx(accuracies(MODEL), abs=0.3)
    assert durationpy.from_str(spec["slo"]["latency"]).total_seconds() == OBJECTIVE_SECONDS
    assert spec["slo"]["percentile"] == 100 * OBJECTIVE_SHARE


def test_a_batch_gets_a_row_for_each_text_and_like_meanings_lie_close(model):
    texts = ["I forgot my password.", "How can I get back into my account?", "The soup is cold."]

    status, answer = infer(model, request(texts))

    assert (status, answer["id"]) == (200, "mine")
    rows = np.reshape(answer["outputs"][0]["data"], answer["outputs"][0]["shape"])
    assert rows == pytest.approx(model.embed_singly(texts), abs=1e-5)
    assert rows[0] @ rows[1] > rows[0] @ rows[2] + 0.2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "Expecting"),
        ("[]", "expected one input"),
        (request(["a"], name="words"), "named `text`"),
        (request(["a"], shape=[2]), "shape"),
        (request([1]), "strings"),
        (request([]), "0 rows"),
        (request(["a"] * 5), "from 1 to 4"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(model, body, cause):
    status, answer = infer(model, body)
    assert status == 400
    assert cause in answer["error"]


def test_the_answer_key_tells_variants_and_sentences_apart(model):
    key = AnswerKey(MODEL)
    for sample, row in enumerate(model.embed_singly(sample_texts())):
        answer = {"outputs": [{"name": "embedding", "data": row.tolist()}]}
        assert key.error("fp32", sample, answer) <= TOLERANCE
        assert key.error("fp32", sample - 1, answer) > TOLERANCE
        assert key.error("int8", sample, answer) > TOLERANCE
        assert key.error("", sample, answer) > TOLERANCE
    assert key.error("fp32", 0, {"outputs": []}) > TOLERANCE
