"""Measures the operator with many services, and prints the tables of docs/scale.md."""

import argparse
import asyncio
import os
import shutil
from pathlib import Path

from tools.benchmarks.page import publish
from tools.benchmarks.scale.course import measure
from tools.benchmarks.scale.tables import sizes_table, soak_table
from tools.sandbox.processes import ROOT, SPILLWAY


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks.scale", description=__doc__)
    parser.add_argument("--services", type=int, nargs="+", default=[100, 1000], help="default: 100 1000")
    parser.add_argument("--window", type=float, default=60, help="seconds for each steady figure (60)")
    parser.add_argument("--soak", type=float, default=30, help="minutes, at the last size (30); 0 for none")
    parser.add_argument("--program", type=Path, default=SPILLWAY, help="default: build/spillway")
    parser.add_argument("--publish", action="store_true", help="also put the tables in docs/scale.md")
    flags = parser.parse_args()
    if min(flags.services) < 3 or flags.window <= 0:
        parser.error("it needs a window, and at least 3 services, as it breaks two")

    os.environ["GOGC"] = "300"  # The API server then takes more memory, and leaves the operator more CPU.
    runs = []
    for services in flags.services:
        directory = ROOT / f"build/benchmarks/scale/{services}"
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        # A copy, so that a build in the meantime does not change what the second operator runs.
        program = Path(shutil.copy(flags.program, directory / "spillway"))
        soak = 60 * flags.soak if services == flags.services[-1] else 0
        runs.append(asyncio.run(measure(directory, program, services, flags.window, soak)))

    sizes = sizes_table(runs)
    print(sizes)
    if flags.soak:
        print("\n" + soak_table(runs[-1], flags.soak))
    if flags.publish:
        publish("sizes", sizes, ROOT / "docs/scale.md")


if __name__ == "__main__":
    main()
