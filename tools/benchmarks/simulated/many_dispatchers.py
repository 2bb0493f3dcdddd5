"""One very busy service, divided among dispatchers, against one ideal queue."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from tools.benchmarks.page import table
from tools.benchmarks.simulated.runs import WORK, Fleet, Run, simulate

# Minutes and requests a second, joined by straight lines. The lull is long enough for dispatchers to go.
COURSE = {0: 20_000, 10: 200_000, 20: 200_000, 25: 20_000, 40: 20_000, 50: 200_000, 55: 200_000, 60: 50_000}
# The tight limit, as a part of what the hour costs without one.
TIGHT = 0.8


def divided(_: dict[str, Run]) -> str:
    rates = np.interp(np.arange(3600) / 60, list(COURSE), list(COURSE.values()))
    trace = WORK / "dispatchers.csv"
    trace.write_text(
        "seconds,requests\n" + "".join(f"{second},{rate:.0f}\n" for second, rate in enumerate(rates))
    )
    run = Run("dispatchers", trace, "1", Path(__file__).with_name("dispatchers.yaml"))
    with ThreadPoolExecutor() as pool:
        ideal, real = pool.map(lambda cpu: simulate(run, f"--gateway-cpu={cpu}"), ["0s", "40us"])
    fleet = Fleet(run.fleet)
    limit = fleet.service["limits"]["maxCostPerHour"] = round(TIGHT * ideal.cost)
    limited = simulate(replace(run, fleet=fleet.save()))
    rows = [
        [
            name,
            str(result.json["services"][0].get("mostDispatchers", 1)),
            f"{result.cost:.2f}",
            f"{result.cost / ideal.cost:.3f}",
            result.in_time,
        ]
        for name, result in {
            "One ideal queue": ideal,
            "Divided": real,
            f"Divided, with a limit of ${limit}": limited,
        }.items()
    ]
    return table(["Run", "Most dispatchers", "Cost", "Over the ideal", "In time"], rows)
