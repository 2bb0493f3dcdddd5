"""Runs the simulated benchmarks, and rewrites their tables in docs/benchmarks.md."""

import argparse
import subprocess
import sys
from collections.abc import Callable

from tools.benchmarks.page import GATEWAY_PAGE, LLM_PAGE, MANY_MODELS_PAGE, PAGE, publish
from tools.benchmarks.simulated import language_models, many_dispatchers, many_models, nodes_only, planner
from tools.benchmarks.simulated.levers import levers
from tools.benchmarks.simulated.runs import ROOT, SCENARIOS, WORK, Run, read_runs


def planning(_: dict[str, Run]) -> str:
    program = ROOT / "build/benchmarks/planning/planning"
    return subprocess.run([program], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


TABLES: dict[str, Callable[[dict[str, Run]], str]] = {
    make.__name__: make
    for make in (
        planner.headline,
        planner.gateways,
        planner.baselines,
        planner.rotations,
        planner.unkind,
        planner.spot,
        nodes_only.nodes_only,
        nodes_only.kept_aside,
        nodes_only.windows,
        nodes_only.shapes,
        language_models.tokens,
        language_models.other_apis,
        many_models.forty,
        many_dispatchers.divided,
        levers,
        planning,
    )
}


PAGES = {
    language_models.__name__: LLM_PAGE,
    many_models.__name__: MANY_MODELS_PAGE,
    many_dispatchers.__name__: GATEWAY_PAGE,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=TABLES, help="default: all")
    names = parser.parse_args().tables or TABLES
    if not SCENARIOS.exists():
        sys.exit(f"The benchmarks need the scenarios and traces in {SCENARIOS.parent}.")
    WORK.mkdir(parents=True, exist_ok=True)
    for name in names:
        text = TABLES[name](read_runs())
        print(f"{name}\n\n{text}\n", flush=True)
        publish(name, text, PAGES.get(TABLES[name].__module__, PAGE))


main()
