"""Forty services of skewed traffic on one pool, against a Deployment with an HPA for each."""

import copy
import csv
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from tools.benchmarks.page import table
from tools.benchmarks.simulated.runs import SCENARIOS, WORK, Fleet, Run, simulate

SERVICES = 40
SECONDS = 6 * 3600
# The busiest service's mean rate, in requests a second. The one of rank k has this over k to a power.
TOP_RATE = 40
POWERS = (1, 2)
SOURCES = ("surges", "daily", "quiet")
TIME_SLICES = 8


@cache
def counts_of(trace: Path) -> list[float]:
    """By the second."""
    with trace.open() as file:
        rows = [(int(second), float(count)) for second, count in list(csv.reader(file))[1:]]
    width = rows[1][0] - rows[0][0]
    return [count / width for _, count in rows for _ in range(width)]


@cache
def trace_of(source: Path, rank: int, power: int) -> Path:
    """Each rank takes another stretch of its source. Fractions of a request carry over."""
    counts = counts_of(source)
    start = (len(counts) - SECONDS) * rank // SERVICES
    stretch = counts[start : start + SECONDS]
    scale = TOP_RATE / rank**power * SECONDS / sum(stretch)
    path = WORK / f"rank-{rank}-{power}.csv"
    path.write_text("seconds,requests\n" + "".join(f"{t},{c * scale:.6f}\n" for t, c in enumerate(stretch)))
    return path


def multiplied(fleet: Fleet) -> Path:
    one = [resource for resource in fleet.resources if resource["kind"] != "CapacityPool"]
    fleet.resources = [resource for resource in fleet.resources if resource not in one]
    for rank, resource in product(range(1, SERVICES + 1), one):
        fleet.resources.append(twin := copy.deepcopy(resource))
        if twin["kind"] == "InferenceService":
            twin["metadata"]["name"] = f"model-{rank}"
            twin["spec"]["gateway"] = {"shared": True, "serviceAccountName": "models"}
        else:
            twin["metadata"]["name"] += f"-{rank}"
            twin["spec"]["service"] = f"model-{rank}"
    return fleet.save()


def fleets() -> dict[str, tuple[Path, Path]]:
    """Spillway's fleet and the HPAs', by name."""
    cpu, alone, gpu, sliced = (Fleet(SCENARIOS / f"{name}.yaml") for name in ("cpu", "cpu", "gpu", "gpu"))
    for fleet in (alone, gpu, sliced):
        fleet.remove_endpoints()
    (nodes,) = [spec["nodes"] for spec in sliced.specs("CapacityPool") if "nodes" in spec]
    nodes["timeSlices"] = TIME_SLICES
    nodes["allocatable"]["nvidia.com/gpu"] = str(TIME_SLICES)
    for profile in sliced.specs("ModelProfile"):
        for shape in profile["shapes"]:
            if "resources" in shape:
                shape["resources"] |= {"cpu": "500m", "memory": "1536Mi"}
    with_functions, without, whole, slices = map(multiplied, (cpu, alone, gpu, sliced))
    return {
        "CPU, with functions": (with_functions, without),
        "CPU alone": (without, without),
        "GPU slices; the HPAs on whole GPUs": (slices, whole),
        "GPU slices for both": (slices, slices),
    }


def forty(runs: dict[str, Run]) -> str:
    def row(name: str, ours: Path, theirs: Path, power: int) -> list[str]:
        flags: list[str | Path] = []
        for rank in range(1, SERVICES + 1):
            source = runs[SOURCES[rank % len(SOURCES)]].trace
            flags += ["--trace-for", f"model-{rank}", trace_of(source, rank, power)]
        run = Run(name, Path(flags[-1]), "1", ours)
        spillway, hpa = simulate(run, *flags), simulate(replace(run, fleet=theirs), *flags, "--policy=hpa")
        total, gateways = (spillway.json["cost"][part] for part in ("total", "gateway"))
        kept = [sum(each["keepsObjective"] for each in r.json["services"]) for r in (spillway, hpa)]
        figures = [f"{total:.2f}", f"{gateways / total:.1%}", f"{hpa.cost:.2f}", f"{total / hpa.cost:.2f}"]
        return [name, str(power), *figures, *map(str, kept)]

    cases = [(name, *pair, power) for name, pair in fleets().items() for power in POWERS]
    for rank, power in product(range(1, SERVICES + 1), POWERS):
        trace_of(runs[SOURCES[rank % len(SOURCES)]].trace, rank, power)
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda case: row(*case), cases))
    headings = ["Fleet", "Skew", "Cost", "Gateways", "HPAs", "Over the HPAs", "Kept", "Kept under HPAs"]
    return table(headings, rows)
