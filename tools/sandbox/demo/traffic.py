"""The traffic to replay."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tools.sandbox.demo.command import Spillway
from tools.sandbox.processes import SandboxError

# Each request takes some milliseconds of this machine, whichever stand-in node serves it.
MAX_MEAN_RATE = 80


@dataclass(frozen=True)
class Phase:
    seconds: int
    rate: int


CALM_SURGE_CALM = (Phase(60, 14), Phase(90, 55), Phase(150, 14))


@dataclass(frozen=True)
class Traffic:
    trace: Path
    scale: float = 1

    @classmethod
    def generate(cls, trace: Path, phases: Sequence[Phase]) -> Self:
        rates = [phase.rate for phase in phases for _ in range(phase.seconds)]
        trace.write_text("seconds,requests\n" + "".join(f"{t},{rate}\n" for t, rate in enumerate(rates)))
        return cls(trace)

    @property
    def flags(self) -> list[str]:
        return [f"--trace={self.trace.resolve()}", f"--scale={self.scale}"]

    def count(self, *flags: str) -> tuple[int, float]:
        """The requests and the seconds, as `spillway load` reads them with these flags."""
        with Spillway("load", "--check", *self.flags, "-o", "json", *flags) as load:
            found = json.loads(load.result())
        return found["requests"], found["seconds"]

    def check(self) -> tuple[int, float]:
        """Returns the requests and the seconds, or raises if the sandbox cannot replay them."""
        requests, seconds = self.count()
        if requests == 0:
            raise SandboxError(f"{self.trace} has no requests at scale {self.scale:g}")
        if (rate := requests / max(seconds, 1)) > MAX_MEAN_RATE:
            raise SandboxError(
                f"{self.trace} averages {rate:.0f} requests a second at scale {self.scale:g}, and the "
                f"sandbox serves at most {MAX_MEAN_RATE}; try a scale of {self.scale * 25 / rate:.2g}"
            )
        return requests, seconds
