"""The highest rate at which one replica of the real model keeps its objective, under each batcher."""

import asyncio
import itertools
import json
import math
import os
import socket
import statistics
import sys
import time
import urllib.request
from pathlib import Path

from examples.clients.with_loadgen import judge
from examples.minilm.model import SAMPLES, sample_texts
from examples.minilm.prepare import download
from tools.benchmarks.gateway.common import load, report
from tools.sandbox.demo.stage import MODEL
from tools.sandbox.gateways import PORT, Json, Stage, backend, own_environment
from tools.sandbox.model_servers import MODEL_NAME, start_mlserver
from tools.sandbox.processes import ROOT

RAY_REQUIREMENTS = Path(__file__).with_name("ray-requirements.txt")
OBJECTIVE = 0.2
SECONDS = 8
SIZES = (1, 2, 4, 8, 16, 32)
# The others' batch size, and the seconds that they wait to fill it.
TUNINGS = ((8, 0.002), (16, 0.01), (32, 0.005), (32, 0.03))


def highest_rate(url: str, model: str) -> int:
    """Bisects to within 5%."""
    kept, missed = 40.0, 800.0
    load(url, model, SAMPLES, [int(kept)] * 2, OBJECTIVE)
    best = 0
    while missed / kept > 1.05:
        rate = round(math.sqrt(kept * missed))
        if load(url, model, SAMPLES, [rate] * SECONDS, OBJECTIVE)["inTime"] >= 0.99:
            kept = best = rate
        else:
            missed = rate
    return best


def seconds_for(url: str, rows: int) -> float:
    texts = itertools.cycle(sample_texts())

    def call() -> float:
        text = {
            "name": "text",
            "datatype": "BYTES",
            "shape": [rows],
            "data": list(itertools.islice(texts, rows)),
        }
        body = json.dumps({"inputs": [text]}).encode()
        request = urllib.request.Request(
            f"{url}/v2/models/{MODEL_NAME}/infer", body, {"Content-Type": "application/json"}
        )
        start = time.perf_counter()
        with urllib.request.urlopen(request) as response:
            response.read()
        return time.perf_counter() - start

    return statistics.median(call() for _ in range(20))


def spillway(stage: Stage) -> Json:
    """In front of MLServer with its own batching off. LoadGen then judges four fifths of the rate found."""
    address = stage.new_address()
    server = start_mlserver(stage, address)
    curve = {rows: seconds_for(f"http://{address}:{PORT}", rows) for rows in SIZES}
    # A request may wait for one batch and then be in the next.
    curve = {rows: took for rows, took in curve.items() if 2.5 * took < OBJECTIVE}
    stage.set_service("minilm", {"slo": {"latency": f"{OBJECTIVE}s"}}, backend("fp32", MODEL_NAME, curve))
    stage.add_replica("minilm", "fp32", address)
    gateway = stage.add_gateway("minilm")
    rate = highest_rate(gateway.url, "minilm")
    summary, failures = asyncio.run(judge(gateway.url, 0.8 * rate, OBJECTIVE, 30, ROOT / "build" / "loadgen"))
    server.terminate()
    valid = "Result is : VALID" in summary and failures == 0
    return report({"batcher": "Spillway", "batch": max(curve), "rate": rate, "loadGenValid": valid})


def mlserver(stage: Stage, batch: int, wait: float) -> Json:
    address = stage.new_address()
    server = start_mlserver(
        stage, address, MLSERVER_MODEL_MAX_BATCH_SIZE=str(batch), MLSERVER_MODEL_MAX_BATCH_TIME=str(wait)
    )
    rate = highest_rate(f"http://{address}:{PORT}", MODEL_NAME)
    server.terminate()
    return report({"batcher": "MLServer", "batch": batch, "waitSeconds": wait, "rate": rate})


def ray(stage: Stage, batch: int, wait: float) -> Json:
    address = stage.new_address()
    url = f"http://{address}:{PORT}"
    python = own_environment("ray", RAY_REQUIREMENTS) / "python"
    command = [python, "-m", "tools.benchmarks.gateway.ray_server", MODEL, address, str(batch), str(wait)]
    # Without the file, Ray asks the clouds' metadata services where it is, even with usage statistics off.
    home = stage.plane.directory
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    env = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0", "HOME": str(home)}
    server = stage.run("ray", [str(word) for word in command], url, PYTHONPATH=str(ROOT), **env)
    try:
        rate = highest_rate(url, MODEL_NAME)
    finally:
        server.terminate()  # Unlike a kill, this stops Ray's other processes.
        server.wait()
    return report({"batcher": "Ray Serve", "batch": batch, "waitSeconds": wait, "rate": rate})


def isolate() -> None:
    """Fetches what is needed, and restarts this program in a network that has only loopback.

    No setting keeps Ray from listening on every address, or from trying others.
    """
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        return
    download(MODEL)
    own_environment("ray", RAY_REQUIREMENTS)
    own_environment("mlserver", ROOT / "examples" / "mlserver" / "requirements.txt")
    in_namespace = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    os.execvp("unshare", [*in_namespace, *sys.orig_argv])


def compare(stage: Stage) -> Json:
    ours = spillway(stage)
    others = [batcher(stage, *tuning) for batcher in (mlserver, ray) for tuning in TUNINGS]
    ratio = ours["rate"] / max(run["rate"] for run in others)
    return {"batchers": report({"ratio": ratio}) | {"runs": [ours, *others]}}
