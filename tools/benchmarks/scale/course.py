"""The order in which a trial is measured."""

import asyncio
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.benchmarks.scale.trial import Rush, Window, in_background, open_trial

SOAK_WINDOWS = 6


@dataclass(frozen=True)
class Figures:
    services: int
    converging: Rush
    unscraped: Window
    steady: Window
    faulty: Window
    taking_over: Rush
    soak: list[Window]


async def measure(directory: Path, program: Path, services: int, window: float, soak: float) -> Figures:
    """Takes four `window`s, and then `soak`, both in seconds. It prints each figure as it comes."""

    def told[T](what: str, figure: T) -> T:
        print(f"{services} services, {what}: {figure}", file=sys.stderr, flush=True)
        return figure

    async with open_trial(directory, program, services) as trial:
        converging = told("converging", await trial.converge())
        await asyncio.sleep(window)  # The last replicas are still being packed.
        unscraped = told("unscraped", await trial.watch(window))
        async with in_background(trial.scrape()):
            steady = told("steady", await trial.watch(window))
            await trial.break_two_services()
            faulty = told("with faults", await trial.watch(window))
        taking_over = told("taking over", await trial.hand_over())
        async with in_background(trial.scrape()):
            parts = SOAK_WINDOWS if soak else 0
            soaked = [told("soak", await trial.watch(soak / parts)) for _ in range(parts)]
    return Figures(services, converging, unscraped, steady, faulty, taking_over, soaked)
