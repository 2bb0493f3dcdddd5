"""Replays one trace live in the sandbox and in `spillway simulate`, under Spillway and under HPA.

It takes twice the trace's length and four minutes more, and rewrites its table in docs/benchmarks.md.
"""

import argparse
import json
import math
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

from examples.minilm.server import MODEL_NAME
from tools.benchmarks.live_hpa import deploy_with_hpa
from tools.benchmarks.page import publish, table
from tools.sandbox.api import Json
from tools.sandbox.demo.command import Spillway
from tools.sandbox.demo.peak_fleet import shapes
from tools.sandbox.demo.profiling import profile
from tools.sandbox.demo.run import deploy, measure
from tools.sandbox.demo.stage import POOLS, Size, open_stage
from tools.sandbox.demo.traffic import Traffic
from tools.sandbox.processes import ROOT, SandboxError

OUTPUT = ROOT / "build" / "benchmarks"
HPA_VARIANT = "int8"
HPA_UTILISATION = 0.7
# A replica fills its node, so that none is left half empty when Kubernetes picks the pods to remove.
HPA_SIZE = Size(cores=2, jobs=2)


def simulate(folder: Path, traffic: Traffic, *flags: str) -> Json:
    """Takes the live run's own files. Gateways are left out, as the sandbox does not bill them."""
    files = ("-f", POOLS, "-f", folder / "service.yaml", "-f", folder / "profiles.yaml")
    with Spillway("simulate", *files, *traffic.flags, "--seed=1", "-o", "json", *flags) as run:
        result: Json = json.loads(run.result())
    return result | {"bill": result["cost"]["nodes"] + result["cost"]["serverless"]}


def under_spillway(folder: Path, traffic: Traffic) -> Json:
    with open_stage(folder) as stage:
        deploy(stage, folder)
        live = measure(stage, stage.service_url(MODEL_NAME), traffic, folder)
    return {"live": live.summary(), "simulated": simulate(folder, traffic)}


def under_hpa(folder: Path, traffic: Traffic) -> Json:
    with open_stage(folder) as stage:
        spec = stage.service["spec"]
        (variant,) = spec["variants"] = [v for v in spec["variants"] if v["name"] == HPA_VARIANT]
        (shape,) = shapes(profile(stage, folder, [HPA_SIZE], batch_sizes="1"))
        target_rate = HPA_UTILISATION * shape.concurrency / shape.seconds[0]
        # Like a simulated run, it starts with the fleet for the first minute's rate.
        requests, seconds = traffic.count("--duration=60s")
        replicas = max(1, math.ceil(requests / seconds / target_rate))
        url = deploy_with_hpa(stage, variant, HPA_SIZE, replicas, target_rate)
        live = measure(stage, url, traffic, folder)
    flags = ("--policy=hpa", f"--target={HPA_UTILISATION}", "--floor=1", "--window=300s")
    return {"live": live.summary(), "simulated": simulate(folder, traffic, *flags)}


def comparison(results: Json) -> str:
    def cells(live: Json, simulated: Json) -> list[str]:
        return [
            f"${live['bill']:.5f}",
            f"${simulated['bill']:.5f}",
            f"{simulated['bill'] / live['bill'] - 1:+.1%}",
            f"{live['inTime']:.2%}",
            f"{simulated['inTime']:.2%}",
            f"{100 * (simulated['inTime'] - live['inTime']):+.2f} points",
        ]

    headings = ["Policy", "Live cost", "Simulated", "Difference", "Live in time", "Simulated", "Difference"]
    return table(headings, [[policy, *cells(**runs)] for policy, runs in results.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", type=Path, required=True)
    parser.add_argument("--scale", type=float, default=1)
    flags = parser.parse_args()
    work = OUTPUT / "live"
    shutil.rmtree(work, ignore_errors=True)
    traffic = Traffic(flags.trace, flags.scale)
    try:
        traffic.check()
        with redirect_stdout(sys.stderr):
            results = {
                "Spillway": under_spillway(work / "spillway", traffic),
                f"HPA at {HPA_UTILISATION:.0%}": under_hpa(work / "hpa", traffic),
            }
    except SandboxError as error:
        sys.exit(f"live: {error}")
    source = {"trace": traffic.trace.name, "scale": traffic.scale}
    (OUTPUT / "live.json").write_text(json.dumps(source | {"policies": results}, indent=2) + "\n")
    print(comparison(results))
    publish("live", comparison(results))


if __name__ == "__main__":
    main()
