"""Records what the fleet did during a replay, for `spillway report` to draw."""

import json
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.sandbox.api import Json
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.demo.command import Spillway
from tools.sandbox.demo.run import Run
from tools.sandbox.journal import Journal
from tools.sandbox.processes import kill, program, spawn

type Plans = list[tuple[float, Json]]  # Each with the time.monotonic() at which it was seen.


@contextmanager
def watch_plans(plane: ControlPlane, *service: str) -> Iterator[Plans]:
    """The list grows with each status of the service, which is named as for `kubectl get sws`."""
    plans: Plans = []
    read_end, write_end = os.pipe()
    command = [program("kubectl"), f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.directory}/cache"]
    command += ["get", "sws", *service, "--watch", r'--output=jsonpath={.status.plan}{"\n"}']
    watch = spawn(command, plane.logs / "plans.log", stdout=write_end)
    os.close(write_end)

    def read() -> None:
        with os.fdopen(read_end) as lines:
            for line in lines:
                if line.endswith("}\n"):
                    plans.append((time.monotonic(), json.loads(line)))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield plans
    finally:
        kill(watch)
        reader.join()


def fleet_record(run: Run, plans: Plans, journal: Journal, pool: str) -> Json:
    """The cloud's own nodes and charges, with times counted from the start of the replay."""
    removed = {entry.subject: entry.time - run.began for entry in journal.entries("NodeRemoved")}
    nodes = [
        {"pool": pool, "ordered": entry.time - run.began, "released": removed.get(entry.subject, run.seconds)}
        for entry in journal.entries("NodeOrdered")
    ]
    return {
        "seconds": run.seconds,
        "cost": {"nodes": run.charges.nodes, "serverless": run.charges.functions},
        "nodes": nodes,
        "plans": [{"time": seen - run.began, "plan": plan} for seen, plan in plans],
    }


def write_page(page: Path, service: Path, requests: Path, fleet: Json) -> None:
    """Leaves the fleet's record beside `requests`."""
    record = requests.with_name("fleet.json")
    record.write_text(json.dumps(fleet))
    with Spillway("report", "-f", service, "--log", requests, "--fleet", record, "--output", page) as report:
        report.result()
