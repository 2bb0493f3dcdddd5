"""What a gateway would report of steady, noisy traffic. It is written beforehand, so a reply is cheap."""

import json
import random
import time
from collections.abc import Iterable
from functools import cache

import numpy as np

SECONDS_KEPT = 3600
CYCLE_SECONDS = 4 * SECONDS_KEPT
RATES = range(42, 140, 10)  # Requests a second, for three replicas on average.
RATE_NOISE = 0.1  # Each second's rate, on top of Poisson arrivals.
MISSED, SPILLED, PRICE_OF_CALL = 0.002, 0.03, 3e-6


@cache
def _cycle(rate: int) -> list[str]:
    draw = np.random.default_rng(rate)
    rows = draw.poisson(draw.gamma(RATE_NOISE**-2, rate * RATE_NOISE**2, CYCLE_SECONDS))
    missed, spilled = draw.binomial(rows, MISSED), draw.binomial(rows, SPILLED)
    seconds = np.stack((rows, rows, missed, spilled, spilled * PRICE_OF_CALL), axis=1)
    return [json.dumps(second, separators=(",", ":")) for second in seconds.tolist()]


class Traffic:
    """One gateway's. It has the last hour from the start. One with no `seed` only forwards."""

    def __init__(self, seed: str | None) -> None:
        self._draw = random.Random(seed)
        self._is_busy = seed is not None
        self._seconds = _cycle(self._draw.choice(RATES) if self._is_busy else 0)
        self._phase = self._draw.randrange(CYCLE_SECONDS)

    def report(self, since: int, back_ends: Iterable[str]) -> bytes:
        now = int(time.time())
        first = min(max(since, now - SECONDS_KEPT + 1), now)
        start = (first + self._phase) % CYCLE_SECONDS
        end = start + now - first
        seconds = self._seconds[start:end] + self._seconds[: max(0, end - CYCLE_SECONDS)]
        rest = {"firstSecond": first} | (self._of_late(back_ends) if self._is_busy else {})
        return f'{json.dumps(rest)[:-1]},"seconds":[{",".join(seconds)}]}}'.encode()

    def _of_late(self, back_ends: Iterable[str]) -> dict[str, object]:
        near = self._draw.gauss
        return {
            "latency": f"{near(320, 15):.0f}ms",
            "bytesPerRow": near(2000, 20),
            "corrections": [
                {"name": name, "slowdown": near(1, 0.01), "spread": near(1.22, 0.01)} for name in back_ends
            ],
        }
