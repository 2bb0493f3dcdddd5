"""What each of the four levers saves, added one at a time to the most accurate variant under tuned HPA."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise, product
from pathlib import Path

from tools.benchmarks.page import table
from tools.benchmarks.simulated.runs import SCENARIOS, Fleet, Result, Run, simulate

OBJECTIVES = ["100ms", "300ms", "2s"]
FLOORS = [81, 76]
LEVERS = ["batch size", "variant", "cores", "serverless"]


@cache
def fleet_with(levers: int, objective: str, floor: int) -> Path:
    """joint.yaml, with only the choices that the first `levers` of LEVERS give."""
    fleet = Fleet(SCENARIOS / "joint.yaml")
    service, allowed = fleet.service, LEVERS[:levers]
    variants = sorted(
        (v for v in service["variants"] if v["accuracy"] >= floor), key=lambda v: -v["accuracy"]
    )
    service["variants"] = variants if "variant" in allowed else variants[:1]
    service["slo"]["latency"] = objective
    service["accuracy"]["floor"] = service["variants"][-1]["accuracy"]
    names = {variant["name"] for variant in service["variants"]}
    fleet.resources = [
        r for r in fleet.resources if r["kind"] != "ModelProfile" or r["spec"]["variant"] in names
    ]
    if "serverless" not in allowed:
        fleet.remove_endpoints()
    for profile in fleet.specs("ModelProfile"):
        if "cores" not in allowed:
            profile["shapes"] = [
                max(profile["shapes"], key=lambda s: float(s.get("resources", {}).get("cpu", 0)))
            ]
        for shape in profile["shapes"]:
            shape["batches"] = [b for b in shape["batches"] if b["size"] == 1 or "batch size" in allowed]
    return fleet.save()


def saving(before: Result, after: Result) -> str:
    return after.flagged(f"{round(100 * (1 - after.cost / before.cost))}%")


def row(run: Run, objective: str, floor: int) -> Iterator[str]:
    def attempt(levers: int, *flags: str) -> Result:
        return simulate(replace(run, fleet=fleet_with(levers, objective, floor)), "--duration=1h", *flags)

    steps = [attempt(levers, "--policy=hpa") for levers in range(len(LEVERS))] + [attempt(len(LEVERS))]
    rival = attempt(len(LEVERS) - 1, "--policy=hpa", "--deadline-queue")
    yield from (run.name, objective, str(floor), str(steps[0]))
    yield from (saving(before, after) for before, after in pairwise(steps))
    yield from (saving(steps[0], steps[-1]), saving(rival, steps[-1]))


def levers(runs: dict[str, Run]) -> str:
    rows = [
        list(row(run, objective, floor))
        for floor, run, objective in product(FLOORS, runs.values(), OBJECTIVES)
    ]
    headings = [
        "Run",
        "Objective",
        "Floor",
        "Start",
        "Batch size",
        "Variant",
        "Cores",
        "Spillway",
        "In all",
        "Over the rival",
    ]
    return table(headings, rows, words=3)
