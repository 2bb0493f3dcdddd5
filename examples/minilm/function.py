"""The same model as an AWS Lambda handler, for a function URL or for Invoke: both send this event."""

import base64
import json
import os
import time
from pathlib import Path
from typing import Any

from examples.minilm.model import Model
from examples.minilm.server import MODEL_NAME, answer, read_texts

MAX_BATCH = 32
# Warm-ups reach separate instances only while they overlap, and they arrive some milliseconds apart.
WARM_UP_SECONDS = 0.075

# Loaded once for each instance, as it starts.
model = Model(Path(os.environ["MODEL_FOLDER"]), os.environ["MODEL_VARIANT"])


def reply(status: int, body: dict[str, Any]) -> dict[str, Any]:
    return {"statusCode": status, "headers": {"Content-Type": "application/json"}, "body": json.dumps(body)}


def handler(event: dict[str, Any], _context: object) -> dict[str, Any]:
    if event["rawPath"] == f"/v2/models/{MODEL_NAME}/ready":
        time.sleep(WARM_UP_SECONDS)
        return reply(200, {"name": MODEL_NAME, "ready": True})
    if event["rawPath"] != f"/v2/models/{MODEL_NAME}/infer":
        return reply(404, {"error": "no such path"})
    # A bad request gets its own status. An exception would count against the function.
    try:
        text = event.get("body", "")
        body = json.loads(base64.b64decode(text) if event["isBase64Encoded"] else text)
        return reply(200, answer(body, model.embed(read_texts(body, MAX_BATCH))))
    except ValueError as error:
        return reply(400, {"error": str(error)})
