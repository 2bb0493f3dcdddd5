"""What the cloud charges, in dollars. It takes no figure from Spillway."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class NodePrice:
    per_hour: float
    minimum_seconds: float = 60


@dataclass(frozen=True)
class CallPrice:
    per_second: float
    per_call: float
    increment_seconds: float = 0.001


@dataclass(frozen=True)
class Charges:
    nodes: float
    functions: float

    @property
    def total(self) -> float:
        return self.nodes + self.functions


@dataclass
class Rental:
    """One machine, from its order until whoever removes it sets `end`."""

    price: NodePrice
    start: float
    end: float = math.inf

    def cost_between(self, start: float, end: float) -> float:
        seconds = max(0, min(end, self.end) - max(start, self.start))
        if start <= self.end < end:  # What is left of the minimum falls due on removal.
            seconds += max(0, self.price.minimum_seconds - (self.end - self.start))
        return seconds * self.price.per_hour / 3600


class Bill:
    """Times are as time.monotonic() gives them. Any thread may read it."""

    def __init__(self) -> None:
        self._rentals: list[Rental] = []
        self._calls: list[tuple[float, float]] = []  # When each ended, and its cost.

    def rent(self, price: NodePrice, now: float) -> Rental:
        self._rentals.append(Rental(price, now))
        return self._rentals[-1]

    def charge_call(self, price: CallPrice, start: float, end: float) -> None:
        billed = math.ceil((end - start) / price.increment_seconds) * price.increment_seconds
        self._calls.append((end, price.per_call + billed * price.per_second))

    def between(self, start: float, end: float) -> Charges:
        return Charges(
            nodes=sum(rental.cost_between(start, end) for rental in self._rentals),
            functions=sum(cost for ended, cost in self._calls if start <= ended < end),
        )
