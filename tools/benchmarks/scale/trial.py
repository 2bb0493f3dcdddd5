"""One cluster with so many services, and each thing that is measured on it."""

import asyncio
import os
import statistics
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import override

from kubernetes.aio.config import new_client_from_config

from tools.benchmarks.scale.fleet import Fleet
from tools.benchmarks.scale.gateways import Gateways
from tools.benchmarks.scale.operator import NAMESPACE, Operator
from tools.benchmarks.scale.workloads import Workloads
from tools.benchmarks.scale.writes import count_writes
from tools.benchmarks.usage import allow_most_descriptors, cpu_seconds, descriptors, resident_megabytes
from tools.sandbox.api import Api, repeat
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.processes import ROOT, SandboxError

SCRAPE_SECONDS = 30  # As in the chart's PodMonitor.
PATIENCE_SECONDS, PATIENCE_PER_SERVICE = 180, 2


@dataclass(frozen=True)
class Rush:
    """A burst of work, from its start until every service has been dealt with."""

    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    writes: dict[str, int]


@dataclass(frozen=True)
class Window:
    """A stretch of steady running. Memory and descriptors are read each second."""

    pods: int
    nodes: int
    lag: float  # The longest gap between two pulls of a sound service's statistics.
    cores: float
    megabytes: float  # The most.
    descriptors: float  # The median.
    writes_per_minute: dict[str, float]
    load: float  # The machine's mean load average.


class Trial:
    def __init__(
        self, plane: ControlPlane, api: Api, program: Path, size: int, stack: AsyncExitStack
    ) -> None:
        self._plane = plane
        self._program = program
        self._stack = stack
        self._addresses = (str(plane.pod_network[-n]) for n in (2, 3))
        self.fleet = Fleet(api, size)
        self.gateways = Gateways(self.fleet)
        self.workloads = Workloads(api, plane, self.gateways)
        self._sound = set(self.fleet.names)

    async def converge(self) -> Rush:
        """Starts the first operator, on services that have nothing yet."""
        self.leader = await self._start_operator("first")
        return await self._rush("settled", self.fleet.settled)

    async def watch(self, seconds: float) -> Window:
        self.gateways.forget_gaps()
        start, cpu = time.monotonic(), cpu_seconds(self.leader.pid)
        readings = []
        while time.monotonic() < start + seconds:
            await asyncio.sleep(1)
            pid = self.leader.pid
            readings.append((resident_megabytes(pid), descriptors(pid), os.getloadavg()[0]))
        megabytes, open_files, loads = zip(*readings, strict=True)
        elapsed, cpu = time.monotonic() - start, cpu_seconds(self.leader.pid) - cpu
        lag = self.gateways.longest_gap(self._sound)
        writes = await self._writes_of_last(elapsed)
        return Window(
            pods=self.workloads.count_pods(),
            nodes=len(self.workloads.nodes.items()),
            lag=lag,
            cores=cpu / elapsed,
            megabytes=max(megabytes),
            descriptors=statistics.median(open_files),
            writes_per_minute={kind: 60 * count / elapsed for kind, count in writes.items()},
            load=statistics.mean(loads),
        )

    async def scrape(self) -> None:
        """Reads the leader's metrics as Prometheus would, until cancelled."""
        while True:
            if not await self.leader.answers("/metrics"):
                raise SandboxError("the operator's /metrics failed")
            await asyncio.sleep(SCRAPE_SECONDS)

    async def break_two_services(self) -> None:
        """Returns when the operator has reported both faults. They last for the rest of the trial."""
        silent, spoilt = self.fleet.names[:2]
        self._sound -= {silent, spoilt}
        self.gateways.dead.add(silent)
        await self.fleet.spoil(spoilt)
        await self._until("missed", {silent}, lambda: self.fleet.having("MeetingSLO", reason="NoStatistics"))
        await self._until("refused", {spoilt}, lambda: self.fleet.having("Ready", reason="ApplyFailed"))

    async def hand_over(self) -> Rush:
        """Starts a second operator, and stops the first once that one is Ready, as an upgrade does."""
        successor = await self._start_operator("second")
        while not await successor.answers("/readyz"):
            successor.check()
            await asyncio.sleep(0.5)
        retiring, self.leader = self.leader.process, successor
        retiring.terminate()
        await asyncio.to_thread(retiring.wait)
        stopped = time.monotonic()
        rush = await self._rush("pulled", lambda: self.gateways.pulled_since(stopped))
        # The first services have waited all that time for a second pull, and that gap belongs to the rush.
        ended = time.monotonic()
        await self._until("pulled again", self._sound, lambda: self.gateways.pulled_since(ended))
        return rush

    async def _start_operator(self, name: str) -> Operator:
        operator = await asyncio.to_thread(Operator, self._plane, self._program, name, next(self._addresses))
        return self._stack.enter_context(operator)

    async def _rush(self, what: str, done: Callable[[], set[str]]) -> Rush:
        start, cpu = time.monotonic(), cpu_seconds(self.leader.pid)
        await self._until(what, self._sound, done)
        elapsed = time.monotonic() - start
        return Rush(
            seconds=elapsed,
            cpu_seconds=cpu_seconds(self.leader.pid) - cpu,
            peak_megabytes=resident_megabytes(self.leader.pid, peak=True),
            writes=await self._writes_of_last(elapsed),
        )

    async def _writes_of_last(self, seconds: float) -> dict[str, int]:
        now = time.time()
        return dict(await asyncio.to_thread(count_writes, self._plane, now - seconds, now))

    async def _until(self, what: str, services: set[str], done: Callable[[], set[str]]) -> None:
        """Returns once each of `services` has been among those that `done` gives."""
        deadline = time.monotonic() + PATIENCE_SECONDS + PATIENCE_PER_SERVICE * len(services)
        while services := services - done():
            self.leader.check()
            if time.monotonic() > deadline:
                status = self.fleet.by_name()[min(services)].get("status", {})
                raise SandboxError(f"{min(services)} was never {what}: {status.get('conditions')}")
            await asyncio.sleep(0.5)


class _ApiServerAlone(ControlPlane):
    @override
    def _start_controllers(self) -> None:
        """`Workloads` does their part."""


@asynccontextmanager
async def open_trial(directory: Path, program: Path, size: int) -> AsyncIterator[Trial]:
    """A cluster that has the chart and `size` services, but no operator yet."""
    allow_most_descriptors()  # Each gateway has a listener.
    async with AsyncExitStack() as stack:
        plane = stack.enter_context(_ApiServerAlone(directory))
        plane.helm("install", "spillway", ROOT / "charts/spillway", "-n", NAMESPACE, "--create-namespace")
        plane.kubectl("wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
        api = Api(await stack.enter_async_context(await new_client_from_config(str(plane.kubeconfig))))
        trial = Trial(plane, api, program, size, stack)
        stack.callback(trial.gateways.close)
        await trial.fleet.declare()
        await trial.fleet.remember()
        mirrors = (trial.fleet.mirror, trial.workloads.deployments, trial.workloads.nodes)
        chores = [repeat(mirror.follow) for mirror in mirrors]
        async with in_background(*chores, trial.workloads.run(), repeat(trial.gateways.follow_plans, 5)):
            yield trial


@asynccontextmanager
async def in_background(*chores: Coroutine[None, None, None]) -> AsyncIterator[None]:
    """Cancels the chores at the end of the block. One that fails ends the block."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(chore) for chore in chores]
        yield
        for task in tasks:
            task.cancel()
