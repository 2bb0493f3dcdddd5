"""The cheapest constant fleet that would have kept the objective, with every advantage.

It knows the arrivals, may use any profiled variant, shape and batch size, has one first-come queue, takes
exactly the profile's median over each batch, and loses no time to the network.
"""

import bisect
import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import durationpy
import numpy as np
from kubernetes.utils import parse_quantity

from tools.sandbox.api import Json
from tools.sandbox.machines import MachineType


@dataclass(frozen=True)
class Shape:
    variant: str
    resources: dict[str, str]
    concurrency: int
    seconds: Sequence[float]  # For a batch of one, of two, and so on up to the largest to use.

    def per_node(self, node: MachineType) -> int:
        return min(
            int(parse_quantity(node.allocatable.get(name, 0)) // parse_quantity(amount))
            for name, amount in self.resources.items()
        )


@dataclass(frozen=True)
class Fleet:
    nodes: int
    replicas: int
    shape: Shape


def shapes(profiles: Sequence[Json]) -> Iterator[Shape]:
    """Each shape for nodes, once for each batch size that it could be limited to."""
    for spec in (profile["spec"] for profile in profiles):
        for shape in (shape for shape in spec["shapes"] if "resources" in shape):
            failed = min((b["size"] for b in shape["batches"] if "failure" in b), default=math.inf)
            batches = sorted((b["size"], b["p50"]) for b in shape["batches"] if b["size"] < failed)
            sizes = [size for size, _ in batches]
            medians = [durationpy.from_str(p50).total_seconds() for _, p50 in batches]
            for limit in sizes:
                seconds = np.interp(range(1, limit + 1), sizes, medians).tolist()
                yield Shape(spec["variant"], shape["resources"], shape["concurrency"], seconds)


def share_in_time(arrivals: Sequence[float], shape: Shape, replicas: int, objective: float) -> float:
    """`arrivals` are in order. A slot that comes free takes all that wait, up to its batch size."""
    free_at = [-math.inf] * (replicas * shape.concurrency)
    first = in_time = 0
    while first < len(arrivals):
        start = max(free_at[0], arrivals[first])
        end = min(bisect.bisect_right(arrivals, start), first + len(shape.seconds))
        done = start + shape.seconds[end - first - 1]
        heapq.heapreplace(free_at, done)
        in_time += sum(done - arrival <= objective for arrival in arrivals[first:end])
        first = end
    return in_time / len(arrivals)


def peak_fleet(
    arrivals: Sequence[float], profiles: Sequence[Json], node: MachineType, objective: float, share: float
) -> Fleet | None:
    """None if no shape answers even one request within `objective`."""
    ordered = sorted(arrivals)
    usable = [s for s in shapes(profiles) if s.per_node(node) > 0 and s.seconds[0] <= objective]
    for nodes in range(1, len(ordered) + 1):
        for shape in usable:
            replicas = nodes * shape.per_node(node)
            if share_in_time(ordered, shape, replicas, objective) >= share:
                return Fleet(nodes, replicas, shape)
    return None
