"""The gateway at and past its replicas' capacity, in front of stand-in servers that only wait."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.benchmarks.gateway.common import load, report, start_stand_in, tensor
from tools.benchmarks.usage import resident_megabytes
from tools.sandbox.gateways import PORT, Json, Stage, backend, get

OBJECTIVE = 0.3
PER_CALL, PER_ROW, BATCH, REPLICAS = 0.04, 0.005, 8, 2
CURVE = {rows: PER_CALL + rows * PER_ROW for rows in (1, BATCH)}
CAPACITY = round(REPLICAS * BATCH / CURVE[BATCH])  # Requests a second, in full batches.
SPEC = {"slo": {"latency": f"{OBJECTIVE}s"}, "modelName": "m"}
# In dollars, as in examples/minilm/pools.yaml: a replica is half a node, and a function has 1,769 MiB.
REPLICA_SECOND, FUNCTION_SECOND, FUNCTION_CALL = 0.085 / 2 / 3600, 0.0000166667 * 1769 / 1024, 0.2e-6


def start_service(stage: Stage, name: str, *endpoints: Json) -> Path:
    """Returns a file of samples for it."""
    stage.set_service(name, SPEC, backend("main", "m", CURVE), *endpoints)
    for _ in range(REPLICAS):
        stage.add_replica(name, "main", start_stand_in(stage, PER_CALL, PER_ROW)[0])
    samples = stage.plane.directory / "samples.jsonl"
    samples.write_text(tensor(512) + "\n")
    return samples


def overload(stage: Stage, seconds: int = 60) -> Json:
    """Three times capacity, with no endpoint to spill to."""
    samples = start_service(stage, "overload")
    gateway = stage.add_gateway("overload")
    megabytes = []
    with ThreadPoolExecutor() as pool:
        run = pool.submit(
            load, gateway.url, "m", samples, [3 * CAPACITY] * seconds, OBJECTIVE, "--max-connections=16000"
        )
        for _ in range(6):
            time.sleep(seconds / 6)
            megabytes.append(round(resident_megabytes(gateway.process.pid)))
    in_time = run.result()["inTime"] * run.result()["requests"] / seconds
    return {
        "overload": report(
            {"capacity": CAPACITY, "inTimeOverCapacity": in_time / CAPACITY, "megabytes": megabytes}
        )
    }


def bill(stage: Stage, gateways: int) -> Json:
    """Two clients send calm, a surge and calm. The function's own count of its calls gives their price."""
    name = f"with-{gateways}"
    function = f"http://{start_stand_in(stage, PER_CALL, PER_ROW)[0]}:{PORT}"
    endpoint = backend(
        "function", "m", {1: CURVE[1]}, url=function, warm=16, maxInstances=64, networkDelay="1ms"
    )
    samples = start_service(stage, name, endpoint)
    urls = [stage.add_gateway(name).url for _ in range(gateways)]
    rates = [round(share * CAPACITY / 2) for share in (0.7, 1.5, 0.7) for _ in range(10)]
    with ThreadPoolExecutor() as pool:
        runs = list(
            pool.map(
                lambda i: load(urls[i % gateways], "m", samples, rates, OBJECTIVE, f"--seed={i}"), (1, 2)
            )
        )
    used = json.loads(get(function) or "")
    dollars = (
        REPLICAS * len(rates) * REPLICA_SECOND
        + used["seconds"] * FUNCTION_SECOND
        + used["calls"] * FUNCTION_CALL
    )
    shares = {figure: sum(run[figure] for run in runs) / len(runs) for figure in ("inTime", "spilled")}
    return report({"gateways": gateways, "dollars": dollars, **shares})


def two_against_one(stage: Stage) -> Json:
    one, two = bill(stage, 1), bill(stage, 2)
    return {"replicas": report({"costRatio": two["dollars"] / one["dollars"]}) | {"runs": [one, two]}}
