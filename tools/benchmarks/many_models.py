"""Runs forty services behind one pair of gateways in the sandbox, and then floods one of them.

It takes about six minutes, and rewrites its table in docs/many-models.md.
"""

import json
import math
import shutil
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from tools.benchmarks.page import MANY_MODELS_PAGE, publish, table
from tools.benchmarks.usage import cpu_seconds, resident_megabytes
from tools.sandbox.api import Json
from tools.sandbox.cloud import Cloud
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.demo.command import Spillway
from tools.sandbox.demo.stage import NODE, POOLS
from tools.sandbox.install import SPILLWAY_IMAGE, install_spillway
from tools.sandbox.processes import ROOT
from tools.sandbox.workbench import Workbench

WORK = ROOT / "build/benchmarks/many-models"
STAND_IN = ROOT / "build/benchmarks/gateway/stand_in_server"
SHARED_GATEWAYS = {"spillway.dev/service": "shared.spillway-models"}
NAMES = [f"model-{rank}" for rank in range(1, 41)]
# The service of rank k gets this many requests a second, over k.
TOP_RATE = 40
SECONDS = 90
CALL_MS = 10
# Twenty times what the flooded service's one replica can take, in bodies that fill its buffers.
FLOOD_RATE = 2000
FLOOD_NUMBERS = 20_000


def manifests(name: str) -> list[Json]:
    server = {
        "name": "server",
        "image": "stand-in",
        "args": ["$(POD_IP)", str(CALL_MS / 1000), "0"],
        "env": [{"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
        "ports": [{"containerPort": 8080}],
    }
    service = {
        "slo": {"latency": "200ms"},
        "limits": {"minReplicas": 1, "maxReplicas": 1},
        "service": {"port": 8000},
        "variants": [
            {"name": "only", "pools": ["c6i-large"], "template": {"spec": {"containers": [server]}}}
        ],
    }
    batch = {"size": 1, "p50": f"{CALL_MS}ms", "p99": f"{CALL_MS}ms"}
    shape = {"resources": {"cpu": "250m"}, "concurrency": 1, "startup": "2s", "batches": [batch]}
    profile = {"service": name, "variant": "only", "pool": "c6i-large", "shapes": [shape]}
    return [
        {"apiVersion": "spillway.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        for kind, spec in (("ModelProfile", profile), ("InferenceService", service))
    ]


def load(url: str, model: str, rate: float, numbers: int = 4) -> Spillway:
    trace, samples = WORK / f"{model}.csv", WORK / f"{model}.jsonl"
    trace.write_text("seconds,requests\n" + "".join(f"{second},{rate}\n" for second in range(SECONDS)))
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, numbers], "data": [0.5] * numbers}
    samples.write_text(json.dumps({"inputs": [tensor]}, separators=(",", ":")) + "\n")
    files = (f"--trace={trace}", f"--samples={samples}")
    seed = f"--seed={NAMES.index(model)}"
    return Spillway("load", f"--url={url}", f"--model={model}", *files, seed, "--objective=200ms", "-ojson")


def phase(title: str, cloud: Cloud, floods: bool) -> list[str]:
    """The last service is the one that may be flooded, and is left out of the figures."""
    pods = cloud.serving_pods(SHARED_GATEWAYS)
    starts = {entry.subject: entry.detail["pid"] for entry in cloud.journal.entries("ContainerStarted")}
    pids = [starts[pod["metadata"]["name"]] for pod in pods]
    urls = [f"http://{pod['status']['podIP']}:8080" for pod in pods]
    before = sum(map(cpu_seconds, pids))
    with ExitStack() as stack:
        if floods:
            stack.enter_context(load(urls[0], NAMES[-1], FLOOD_RATE, FLOOD_NUMBERS))
        runs = [
            stack.enter_context(load(urls[k % 2], name, TOP_RATE / k)) for k, name in enumerate(NAMES[:-1], 1)
        ]
        results = [json.loads(run.result()) for run in runs]
    requests = sum(each["requests"] for each in results)
    return [
        title,
        f"{requests:,}",
        str(sum(each["failed"] for each in results)),
        f"{sum(each['inTime'] * each['requests'] for each in results) / requests:.2%}",
        f"{1000 * max(each['p99Seconds'] for each in results):.0f} ms",
        f"{(sum(map(cpu_seconds, pids)) - before) / SECONDS:.2f}",
        f"{max(resident_megabytes(pid, peak=True) for pid in pids):.0f} MB",
    ]


def bill(cloud: Cloud, kubeconfig: Path) -> str:
    with Spillway("cost", f"--kubeconfig={kubeconfig}", "--since=1h", "-ojson") as run:
        stated = json.loads(run.result())
    until = datetime.fromisoformat(stated["until"]).timestamp() - time.time() + time.monotonic()
    real = cloud.bill.between(-math.inf, until).total
    nodes = stated["total"]["total"] - stated["total"]["gateways"]
    return f"`spillway cost` put the nodes at ${nodes:.5f}, and the sandbox charged ${real:.5f}."


def main() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    images = SPILLWAY_IMAGE | {"stand-in": [str(STAND_IN)]}
    with ControlPlane(WORK) as plane, Cloud(plane, images) as cloud:
        bench = Workbench(cloud)
        cloud.add_machines(NODE)
        install_spillway(plane)
        plane.kubectl("apply", "-f", POOLS)
        plane.kubectl("label", "namespace", "default", "spillway.dev/gateways=shared")
        bench.apply(*(manifest for name in NAMES for manifest in manifests(name)))
        plane.kubectl("wait", "sws", "--all", "--for=condition=Ready", "--timeout=3m")
        cloud.wait_for("both gateways", lambda: len(cloud.serving_pods(SHARED_GATEWAYS)) == 2)
        rows = [phase("Calm", cloud, floods=False), phase("One is flooded", cloud, floods=True)]
        headings = ["Phase", "Requests", "Failed", "In time", "Worst p99", "Gateways' cores", "Peak memory"]
        text = f"{table(headings, rows)}\n\n{bill(cloud, plane.kubeconfig)}"
    print(text)
    publish("live", text, MANY_MODELS_PAGE)


if __name__ == "__main__":
    main()
