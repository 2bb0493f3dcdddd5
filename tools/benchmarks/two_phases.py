"""Compares the profiler's two-phase sweep with its exhaustive one, and prints a row of a Markdown table.

The arguments are those of `spillway profile`.
"""

import json
import subprocess
import sys
import tempfile
import time

from tools.sandbox.api import Json
from tools.sandbox.processes import SPILLWAY

# The rival is spared all the ranging that can be, and never measures a size twice.
EXHAUSTIVE = ("--exhaustive", "--ranging-calls=1", "--ranging-warm-up=1", "--max-drift=1000")


def sweep(*flags: str) -> tuple[Json, float]:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        command = [
            str(SPILLWAY),
            "profile",
            *sys.argv[1:],
            *flags,
            f"--journal={folder}/journal",
            "-o",
            "json",
        ]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return report, time.monotonic() - start


def configuration(row: Json) -> str:
    settings = {
        **row["parameters"],
        **row.get("resources", {}),
        "jobs": row["concurrency"],
        "batch": row["batchSize"],
    }
    return " ".join(f"{name}={value}" for name, value in settings.items())


def main() -> None:
    pruned, pruned_seconds = sweep()
    full, full_seconds = sweep(*EXHAUSTIVE)
    chosen = configuration(pruned["best"])
    # Both winners are costed by the exhaustive sweep's readings, so that noise does not favour either.
    (judged,) = (row for row in full["rows"] if configuration(row) == chosen)
    cells = (
        str(len(full["rows"])),
        chosen,
        f"{judged['result']}, {1 / judged['vsBest'] - 1:+.1%}",
        f"{pruned_seconds:.0f} s of {full_seconds:.0f} s",
        f"{pruned_seconds / full_seconds:.2f}",
    )
    print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
