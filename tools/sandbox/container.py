"""One container's life as a local process: start, probe, restart, stop."""

import asyncio
import signal
import subprocess
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tools.sandbox import probes
from tools.sandbox.api import Json
from tools.sandbox.images import CannotStart
from tools.sandbox.journal import Journal
from tools.sandbox.objects import timestamp
from tools.sandbox.processes import kill

type Process = subprocess.Popen[bytes]

MAX_BACK_OFF_SECONDS = 10


class Container:
    """`launch` starts the process, or raises CannotStart."""

    def __init__(
        self,
        pod: Json,
        spec: Json,
        address: str,
        launch: Callable[[Json], Awaitable[Process]],
        journal: Journal,
    ) -> None:
        self.ready = False
        self.exit_code: int | None = None
        self._pod = pod
        self._spec = spec
        self._address = address
        self._launch = launch
        self._journal = journal
        self._state: Json = {"waiting": {"reason": "ContainerCreating"}}
        self._last_state: Json = {}
        self.starts = 0
        self._grace: float = pod["spec"]["terminationGracePeriodSeconds"]
        self._stopping = asyncio.Event()
        self._unhealthy = False
        self._frozen = False

    def status(self) -> Json:
        return {
            "name": self._spec["name"],
            "image": self._spec["image"],
            "imageID": "",
            "ready": self.ready,
            "restartCount": max(0, self.starts - 1),
            "state": self._state,
            "lastState": self._last_state,
        }

    def stop(self, grace: float) -> None:
        self._grace = grace
        self._stopping.set()

    def freeze(self) -> None:
        """Stops its process, and leaves it so until `run` is cancelled."""
        self._frozen = True

    async def run(self) -> None:
        """Returns when the container has ended for good. Cancelling kills it at once."""
        back_off = 1
        while not self._stopping.is_set():
            try:
                probes.require_supported(self._spec)
                await self._supervise(await self._launch(self._spec))
                if not self._restarts():
                    return
                self._last_state = self._state
                self._state = {"waiting": {"reason": "CrashLoopBackOff"}}
            except CannotStart as error:
                self._state = {"waiting": {"reason": error.reason, "message": str(error)}}
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), back_off)
            back_off = min(2 * back_off, MAX_BACK_OFF_SECONDS)

    def _restarts(self) -> bool:
        by_policy = {"Always": True, "OnFailure": self.exit_code != 0, "Never": False}
        return by_policy[self._pod["spec"]["restartPolicy"]] and not self._stopping.is_set()

    async def _supervise(self, process: Process) -> None:
        self.starts += 1
        self._unhealthy = False
        self._state = {"running": {"startedAt": timestamp()}}
        self._record("ContainerStarted", pid=process.pid)
        try:
            async with asyncio.TaskGroup() as tasks:
                probing = tasks.create_task(self._probe())
                await _until(lambda: process.poll() is not None or self._is_interrupted())
                if self._frozen:
                    process.send_signal(signal.SIGSTOP)
                    await asyncio.Future()
                await self._terminate(process)
                probing.cancel()
        finally:
            kill(process)
            self.ready = False
            self.exit_code = process.returncode if process.returncode >= 0 else 128 - process.returncode
            reason = "Error" if self.exit_code else "Completed"
            # Memory is not limited here, so a SIGKILL that is not the kubelet's stands for the kernel's.
            if process.returncode == -signal.SIGKILL and not self._stopping.is_set() and not self._unhealthy:
                reason = "OOMKilled"
            self._state = {"terminated": {"exitCode": self.exit_code, "reason": reason}}
            self._record("ContainerExited", code=self.exit_code)

    def _is_interrupted(self) -> bool:
        return self._unhealthy or self._frozen or self._stopping.is_set()

    async def _terminate(self, process: Process) -> None:
        """Runs the preStop sleep, sends SIGTERM, and waits out what is left of the grace period."""
        sleep = self._spec.get("lifecycle", {}).get("preStop", {}).get("sleep", {}).get("seconds", 0)
        began = time.monotonic()
        await _until(
            lambda: process.poll() is not None or time.monotonic() - began >= min(sleep, self._grace)
        )
        process.terminate()
        await _until(lambda: process.poll() is not None or time.monotonic() - began >= self._grace)

    async def _probe(self) -> None:
        if (startup := self._spec.get("startupProbe")) and not await anext(
            probes.verdicts(startup, self._spec, self._address)
        ):
            self._unhealthy = True
            return
        await asyncio.gather(self._probe_readiness(), self._probe_liveness())

    async def _probe_readiness(self) -> None:
        if "readinessProbe" not in self._spec:
            self.ready = True
            return
        async for passed in probes.verdicts(self._spec["readinessProbe"], self._spec, self._address):
            self.ready = passed

    async def _probe_liveness(self) -> None:
        if "livenessProbe" in self._spec:
            async for alive in probes.verdicts(self._spec["livenessProbe"], self._spec, self._address):
                self._unhealthy |= not alive

    def _record(self, kind: str, **detail: int) -> None:
        self._journal.record(kind, self._pod["metadata"]["name"], container=self._spec["name"], **detail)


async def _until(done: Callable[[], bool]) -> None:
    while not done():  # noqa: ASYNC110 (a Popen has no event to wait for)
        await asyncio.sleep(0.1)
