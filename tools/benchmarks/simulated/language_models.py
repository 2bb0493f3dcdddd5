"""A language model on GPUs beside a hosted API, against the reference's figures."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tools.benchmarks.page import table
from tools.benchmarks.simulated.runs import (
    SCENARIOS,
    Fleet,
    Result,
    Run,
    read_reference,
    read_runs_with,
    simulate,
)

FOLDER = SCENARIOS / "llm"
# The columns of the scenarios' README.
HINDSIGHT, API_ONLY, HPA = 1, 2, 4


def reference(name: str, column: int) -> float:
    return float(read_reference(FOLDER)[name][column])


def simulate_all(edit: Callable[[Fleet], None] = lambda _: None) -> dict[str, Result]:
    fleet = Fleet(FOLDER / "service.yaml")
    edit(fleet)
    path = fleet.save()

    def one(run: Run, lengths: Path) -> tuple[str, Result]:
        return run.name, simulate(replace(run, fleet=path), "--lengths", lengths)

    with ThreadPoolExecutor(2) as pool:
        return dict(pool.map(lambda each: one(*each), read_runs_with(FOLDER, "lengths")))


def with_api(**terms: float) -> Callable[[Fleet], None]:
    def edit(fleet: Fleet) -> None:
        (pool,) = [spec["serverless"] for spec in fleet.specs("CapacityPool") if "serverless" in spec]
        pool |= terms

    return edit


def tokens(_: dict[str, Run]) -> str:
    def row(name: str, ours: Result) -> list[str]:
        ratios = [f"{ours.cost / reference(name, column):.2f}" for column in (HINDSIGHT, HPA, API_ONLY)]
        api_share = f"{ours.json['cost']['serverless'] / ours.cost:.0%}"
        return [name, f"{ours.cost:.2f}", ours.in_time, api_share, *ratios]

    headings = ["Run", "Cost", "In time", "API's part", "Over hindsight", "Over HPA", "Over the API alone"]
    return table(headings, [row(*each) for each in simulate_all().items()])


def other_apis(_: dict[str, Run]) -> str:
    limited = simulate_all(with_api(maxRequestsPerMinute=1600, maxTokensPerMinute=600_000))
    absent = simulate_all(Fleet.remove_endpoints)
    cheap = simulate_all(with_api(pricePerMillionInputTokens=0.03, pricePerMillionOutputTokens=0.05))
    rows = [
        [
            name,
            *(own[name].flagged(f"{own[name].cost:.2f}") for own in (limited, absent)),
            f"{reference(name, HPA):.2f}",
            cheap[name].flagged(f"{cheap[name].cost:.2f}"),
            f"{cheap[name].json['cost']['nodes']:.2f}",
        ]
        for name in limited
    ]
    return table(["Run", "Rate limit", "No API", "HPA, no API", "Cheap API", "Of that, nodes"], rows)
