"""The planner against hindsight and the baselines, in kind worlds and unkind ones."""

import copy
import csv
import json
import re
from collections import Counter
from dataclasses import replace
from datetime import datetime
from statistics import mean

from tools.benchmarks.page import table
from tools.benchmarks.simulated.runs import (
    ROOT,
    SCENARIOS,
    SHARED,
    WORK,
    Fleet,
    Result,
    Run,
    read_reference,
    simulate,
)

BASELINES = ["fixed-spill", "peak-spill", "serverless", "kpa", "hpa", "static"]
ROTATIONS = 6
# c6i.large's saving in the AWS Spot Instance Advisor, as in ../shared/data/prices.
SPOT_SAVING = 0.63


def hindsight(run: Run) -> float:
    return simulate(run, "--policy=hindsight").cost


def compare(run: Run) -> dict[str, Result]:
    result = simulate(run, "--compare", "--report", WORK / f"{run.name}.html")
    return {"spillway": result} | {policy: Result(each) for policy, each in result.json["compared"].items()}


def headline(runs: dict[str, Run]) -> str:
    rows = []
    for run in runs.values():
        results = compare(run)
        ours = results["spillway"]
        ratio = ours.cost / results["hindsight"].cost
        saving = 1 - ours.cost / results["hpa"].cost
        rows.append(
            [
                run.name,
                f"{ours.json['requests']:,}",
                str(ours),
                f"{ratio:.2f}",
                f"{saving:.0%}",
                ours.in_time,
                ours.windows,
            ]
        )
    chart = re.search(r"<svg.*?</svg>", (WORK / "surges.html").read_text(), re.DOTALL)
    assert chart
    (ROOT / "docs/cost.svg").write_text(chart[0] + "\n")
    return table(["Run", "Requests", "Cost", "Over hindsight", "Saving over HPA", "In time", "Windows"], rows)


def gateways(runs: dict[str, Run]) -> str:
    rows = []
    for run in runs.values():
        results = compare(run)
        ours, hpa = results["spillway"], results["hpa"]
        pods = ours.json["cost"]["gateway"]
        costs = (f"{cost:.3f}" for cost in (ours.cost, pods, hpa.cost))
        rows.append([run.name, *costs, f"{1 - (ours.cost + pods) / hpa.cost:.0%}"])
    return table(["Run", "Cost", "Gateways", "HPA", "Saving with gateways"], rows)


def baselines(runs: dict[str, Run]) -> str:
    policies = ["hindsight", *BASELINES]
    reference = {name: cells[1:] for name, cells in read_reference(SCENARIOS).items()}
    rows = []
    for run in runs.values():
        results = compare(run)
        pairs = zip(policies, reference[run.name], strict=False)
        rows.append(
            [run.name, *(f"{results[p]} ({results[p].cost / float(figure) - 1:+.0%})" for p, figure in pairs)]
        )
    return table(["Run", *policies], rows)


def rotations(runs: dict[str, Run]) -> str:
    rows = []
    for run in (runs["bursty"], runs["steady"], runs["bursty-gpu"]):
        with run.trace.open() as file:
            times = [datetime.fromisoformat(row[0]) for row in list(csv.reader(file))[1:]]
        counts = Counter(int((time - times[0]).total_seconds()) for time in times)
        length = max(counts) + 1
        ratios, results = [], []
        for turn in range(ROTATIONS):
            turned = replace(run, trace=WORK / f"{run.name}-{turn}.csv")
            start = turn * length // ROTATIONS
            bins = (f"{second},{counts[(start + second) % length]}\n" for second in range(length))
            turned.trace.write_text("seconds,requests\n" + "".join(bins))
            results.append(simulate(turned))
            ratios.append(results[-1].cost / hindsight(turned))
        least = min(results, key=lambda result: result.json["inTime"]).in_time
        fewest = min(results, key=lambda result: result.json["windowsInTime"]).windows
        rows.append(
            [run.name, f"{min(ratios):.2f}", f"{mean(ratios):.2f}", f"{max(ratios):.2f}", least, fewest]
        )
    return table(["Run", "Best", "Mean", "Worst", "Least in time", "Fewest windows"], rows)


def unkind(runs: dict[str, Run]) -> str:
    rows = []
    for run in runs.values():
        fleet = Fleet(run.fleet)
        worlds = ["--slowdown=1.3", "--tail=2", "--throttle=20", "--boot=3"]
        worlds.append(f"--barren-pool={fleet.service['variants'][0]['pools'][0]}")
        fleet.remove_endpoints()
        results = [simulate(run, world) for world in worlds] + [simulate(replace(run, fleet=fleet.save()))]
        rows.append([run.name, *map(str, results)])
    return table(
        ["Run", "30% slower", "p99 twice p50", "Throttled at 20", "Boots 3x", "No nodes", "No endpoint"], rows
    )


def spot(runs: dict[str, Run]) -> str:
    availability = json.loads((SHARED / "data/prices/spot_v100_us-east-2a.json").read_text())
    per_day = 86_400 // availability["metadata"]["gap_seconds"]
    run = runs["daily"]
    fleet = Fleet(run.fleet)
    (pool,) = fleet.service["variants"][0]["pools"]
    for resource in list(fleet.resources):
        if pool not in (resource["metadata"]["name"], resource["spec"].get("pool")):
            continue
        fleet.resources.append(twin := copy.deepcopy(resource))
        twin["metadata"]["name"] += "-spot"
        if nodes := twin["spec"].get("nodes"):
            nodes |= {"spot": True, "pricePerHour": nodes["pricePerHour"] * (1 - SPOT_SAVING)}
        else:
            twin["spec"]["pool"] += "-spot"
    fleet.service["variants"][0]["pools"].append(f"{pool}-spot")

    results = []
    for day in range(len(availability["data"]) // per_day):
        path = WORK / f"spot-{day}.json"
        path.write_text(json.dumps(availability | {"data": availability["data"][day * per_day :][:per_day]}))
        results.append(simulate(replace(run, fleet=fleet.save()), "--availability", f"{pool}-spot", path))
    savings = [1 - result.cost / simulate(run).cost for result in results]
    least = min(results, key=lambda result: result.json["inTime"]).in_time
    fewest = min(results, key=lambda result: result.json["windowsInTime"]).windows
    return table(
        ["Days", "Mean saving", "Best day", "Worst day", "Least in time", "Fewest windows"],
        [
            [
                str(len(results)),
                f"{mean(savings):.0%}",
                f"{max(savings):.0%}",
                f"{min(savings):.0%}",
                least,
                fewest,
            ]
        ],
    )
