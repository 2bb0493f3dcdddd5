"""GPU fleets with no endpoint, against HPA."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from tools.benchmarks.page import table
from tools.benchmarks.simulated.runs import (
    SCENARIOS,
    WORK,
    Fleet,
    Result,
    Run,
    read_reference,
    read_runs_with,
    simulate,
)

FOLDER = SCENARIOS / "nodes-only"
DAY = 1440
# The README's columns for HPA tuned in hindsight: with a first-come queue, and with a deadline queue.
RIVAL_COLUMNS = (5, 6)
# The traffic that was kept aside is scaled by this as well, so that its fleets have other sizes.
KEPT_ASIDE_SCALE = 0.7


def write_trace(name: str, counts: Sequence[float]) -> Path:
    path = WORK / f"{name}.csv"
    path.write_text("seconds,requests\n" + "".join(f"{60 * i},{count}\n" for i, count in enumerate(counts)))
    return path


def with_window(window: str) -> Path:
    fleet = Fleet(FOLDER / "service.yaml")
    fleet.service["slo"]["window"] = window
    return fleet.save()


def against(results: dict[str, Result], rivals: dict[str, tuple[float, float]]) -> str:
    rows, ratios = [], []
    for name, ours in results.items():
        hpa, queued = rivals[name]
        ratios.append((ours.cost / hpa, queued / hpa, ours.cost / queued))
        costs = (ours.flagged(f"{ours.cost:.1f}"), ours.in_time, f"{hpa:.1f}", f"{queued:.1f}")
        rows.append([name, *costs, *(f"{ratio:.2f}" for ratio in ratios[-1])])
    rows.append(
        ["Geometric mean", *[""] * 4, *(f"{geometric_mean(each):.2f}" for each in zip(*ratios, strict=True))]
    )
    headings = [
        "Run",
        "Cost",
        "In time",
        "HPA",
        "HPA with our queue",
        "Over HPA",
        "From the queue",
        "From the forecast",
    ]
    return table(headings, rows)


def nodes_only(_: dict[str, Run]) -> str:
    reference = read_reference(FOLDER)
    with ThreadPoolExecutor(2) as pool:
        results = dict(
            pool.map(
                lambda each: (each[0].name, simulate(each[0], "--history", each[1])),
                read_runs_with(FOLDER, "history"),
            )
        )
    first, second = RIVAL_COLUMNS
    return against(
        results, {name: (float(reference[name][first]), float(reference[name][second])) for name in results}
    )


def kept_aside(_: dict[str, Run]) -> str:
    """The last three days of each history, after its first four. HPA is tuned by the simulator."""

    def measure(run: Run, history: Path) -> tuple[str, Result, tuple[float, float]]:
        counts = [float(line.split(",")[1]) for line in history.read_text().split()[1:]]
        scale = str(KEPT_ASIDE_SCALE * float(run.scale))
        run = replace(run, trace=write_trace(f"{run.name}-aside", counts[4 * DAY :]), scale=scale)
        ours = simulate(run, "--history", write_trace(f"{run.name}-before", counts[: 4 * DAY]))
        hpa, queued = (simulate(run, "--policy=hpa", *flags).cost for flags in ([], ["--deadline-queue"]))
        return run.name, ours, (hpa, queued)

    with ThreadPoolExecutor(2) as pool:
        measured = list(pool.map(lambda each: measure(*each), read_runs_with(FOLDER, "history")))
    return against({name: ours for name, ours, _ in measured}, {name: rivals for name, _, rivals in measured})


def windows(_: dict[str, Run]) -> str:
    fleet = with_window("1h")

    def row(run: Run, history: Path) -> list[str]:
        hourly = simulate(replace(run, fleet=fleet), "--history", history)
        lenient = simulate(run, "--history", history)
        kept = f"{math.floor(100 * hourly.json['sloWindowsInTime'])}%"
        return [run.name, f"{hourly.cost:.1f}", f"{hourly.cost / lenient.cost:.2f}", hourly.in_time, kept]

    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda each: row(*each), read_runs_with(FOLDER, "history")))
    return table(["Run", "Cost", "Over a window of 72 h", "In time", "Hours kept"], rows)


SHAPES: dict[str, Sequence[float]] = {  # Requests a second, by the minute.
    "Flat": [100] * 360,
    "Office hours": [150 if 540 <= minute % DAY < 1020 else 5 for minute in range(3 * DAY)],
    "A ramp": [10 + 2.5 * min(max(minute - 30, 0), 120) for minute in range(180)],
    "A spike of a minute": [10] * 60 + [200] + [10] * 179,
    "A spike of ten minutes": [10] * 60 + [200] * 10 + [10] * 170,
    "Traffic that stops": [200] * 30 + [0] * 150,
}


def shapes(_: dict[str, Run]) -> str:
    rows = []
    for number, (name, rates) in enumerate(SHAPES.items()):
        run = Run(name, write_trace(f"shape-{number}", rates), "60", with_window("1h"))
        ours, hpa = simulate(run), simulate(run, "--policy=hpa", "--target=0.7", "--floor=1", "--window=300s")
        rows.append(
            [
                name,
                f"{ours.cost:.2f}",
                f"{hpa.cost:.2f}",
                f"{ours.cost / hpa.cost:.2f}",
                ours.in_time,
                hpa.in_time,
            ]
        )
    return table(["Traffic", "Cost", "HPA at 70%", "Over HPA", "In time", "In time under HPA"], rows)
