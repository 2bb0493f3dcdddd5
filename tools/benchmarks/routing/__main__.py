"""Finds the highest rate at which each router keeps the objective, and publishes the table."""

import argparse
import json
import math
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.benchmarks.page import LLM_PAGE, publish, table
from tools.benchmarks.routing.routers import MODEL, PEERS, start_peer, start_spillway
from tools.benchmarks.routing.workloads import WORKLOADS, Workload
from tools.benchmarks.usage import allow_most_descriptors
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.gateways import Stage
from tools.sandbox.processes import SPILLWAY

HALVINGS = 4
IN_TIME = 0.99


def keeps_objective(name: str, url: str, workload: Workload, rate: float) -> bool:
    with tempfile.NamedTemporaryFile(suffix=".csv") as trace:
        workload.write_trial(rate, Path(trace.name))
        flags = [f"--first-token={workload.slo['firstToken']}", f"--per-token={workload.slo['perToken']}"]
        flags += [f"--url={url}", f"--model={MODEL}", f"--trace={trace.name}", "--max-connections=5000"]
        summary = json.loads(subprocess.check_output([SPILLWAY, "load", *flags, "--timeout=5m", "-ojson"]))
    print(f"{workload.name}, {name}, {rate:.1f}/s: {json.dumps(summary)}", flush=True)
    return bool(summary["inTime"] >= IN_TIME)


def highest_rate(name: str, url: str, workload: Workload) -> float:
    """The least of the workload's rates stands for any rate up to it."""
    low, high = workload.rates
    for _ in range(HALVINGS):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if keeps_objective(name, url, workload, middle) else (low, middle)
    return low


def rows_of(rates: dict[str, float], workload: Workload) -> list[list[str]]:
    def row(name: str, rate: float) -> list[str]:
        ratio = rates["Spillway"] / rate
        if rate == workload.rates[0]:
            return [name, f"about {rate:g} or less", f"about {ratio:.1f} or more"]
        return [name, f"{rate:.1f}", f"{ratio:.2f}"]

    return [row(name, rate) for name, rate in rates.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", choices=WORKLOADS, help="default: all")
    workloads = [WORKLOADS[name] for name in parser.parse_args().workloads or WORKLOADS]
    allow_most_descriptors()
    with (
        tempfile.TemporaryDirectory() as folder,
        ControlPlane(Path(folder)) as plane,
        ThreadPoolExecutor(len(workloads) * (len(PEERS) + 1)) as pool,
        Stage(plane) as stage,
    ):
        urls = [
            {"Spillway": start_spillway(stage, workload)}
            | {name: start_peer(stage, workload, *peer) for name, peer in PEERS.items()}
            for workload in workloads
        ]
        # All searches run at once, so whatever disturbs the machine disturbs each router alike.
        searches = [
            {name: pool.submit(highest_rate, name, url, workload) for name, url in own.items()}
            for workload, own in zip(workloads, urls, strict=True)
        ]
        for workload, own in zip(workloads, searches, strict=True):
            rates = {name: search.result() for name, search in own.items()}
            text = table(["Router", "Requests a second", "Spillway over it"], rows_of(rates, workload))
            print(f"{workload.name}\n\n{text}\n", flush=True)
            publish(f"routing {workload.name}", text, LLM_PAGE)


if __name__ == "__main__":
    main()
