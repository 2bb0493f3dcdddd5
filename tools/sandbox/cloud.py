"""The stand-in cloud: machines, a kubelet, Services, functions and the bill, for one control plane."""

import asyncio
import ssl
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, Self

import aiohttp
from aiohttp import web
from kubernetes.aio.config import new_client_from_config

from tools.sandbox.api import Api, Json, Mirror, repeat
from tools.sandbox.bill import Bill
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.functions import Function, FunctionType
from tools.sandbox.images import Images
from tools.sandbox.journal import Journal
from tools.sandbox.kubelet import Kubelet
from tools.sandbox.machines import DEPLOYMENTS, MachineGroup, MachineType
from tools.sandbox.nodes import HEARTBEAT_SECONDS, Nodes
from tools.sandbox.objects import has_labels, is_serving
from tools.sandbox.pod import Host
from tools.sandbox.processes import SandboxError, wait_for
from tools.sandbox.services import ServiceProxy

# Always there and never billed: for the operator, gateways and whatever else is not being priced.
SYSTEM_NODE = "system"

type Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class Cloud:
    """A context manager. It works on a thread of its own, and leaving it kills every pod."""

    def __init__(self, plane: ControlPlane, images: Images) -> None:
        self.plane = plane
        self.bill = Bill()
        self.journal = Journal(plane.logs / "journal.jsonl")
        self._images = images
        self._addresses = plane.cloud_network.hosts()
        self._thread = threading.Thread(target=self._work, name="cloud", daemon=True)
        self._started = threading.Event()
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        definitions = Path(__file__).with_name("cluster_api.yaml")
        self.plane.kubectl("apply", "-f", definitions)
        self.plane.kubectl("wait", "--for=condition=Established", "-f", definitions)
        self._thread.start()
        self.wait_for("the cloud to start", self._started.is_set)
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._main.cancel)
            self._thread.join()
        self.check()

    def add_machines(self, kind: MachineType, bill: Bill | None = None) -> MachineGroup:
        """Creates an empty MachineDeployment of that name. It is charged to `bill`, or else the cloud's."""
        group = MachineGroup(kind, self.api, self._deployments, self.nodes, bill or self.bill, self.journal)
        self.call(group.create())
        self.keep_doing(group.reconcile)
        return group

    def add_function(self, kind: FunctionType, backend: str) -> str:
        """Returns the new function's URL."""
        return self.serve(Function(kind, backend, self.session, self.bill, self.journal).handle)

    def serve(self, handler: Handler, tls: ssl.SSLContext | None = None, address: str | None = None) -> str:
        """Serves HTTP on the cloud's thread, by default at an address of its own. Returns the URL."""
        return self.call(self._listen(handler, tls, address))

    def call[T](self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work`, such as a call to `api`, on the cloud's thread."""
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def keep_doing(self, step: Callable[[], Awaitable[None]], interval: float = 0.1) -> None:
        """Repeats `step` on the cloud's thread."""
        self._loop.call_soon_threadsafe(lambda: self._tasks.create_task(repeat(step, interval)))

    def mirror(self, path: str) -> Mirror:
        """A copy of that collection, which is kept current."""
        mirror = Mirror(self.api, path)
        self.keep_doing(mirror.follow)
        return mirror

    def serving_pods(self, labels: dict[str, str]) -> list[Json]:
        return [pod for pod in self.pods.items() if has_labels(pod, labels) and is_serving(pod)]

    def wait_for[T](self, what: str, look: Callable[[], T | None], timeout: float = 120) -> T:
        """Returns the first true value that `look` gives, and raises at once if the cloud fails."""

        def checked() -> T | None:
            self.check()
            return look()

        return wait_for(f"{what} (logs are in {self.plane.logs})", checked, timeout)

    def check(self) -> None:
        """Raises if the cloud's thread has failed."""
        if self._failure:
            raise SandboxError(f"the stand-in cloud failed: {self._failure!r}") from self._failure

    def _work(self) -> None:
        try:
            with suppress(asyncio.CancelledError):
                asyncio.run(self._run())
        except Exception as error:
            self._failure = error

    async def _run(self) -> None:
        self._loop, (self._main,) = asyncio.get_running_loop(), asyncio.all_tasks()
        async with AsyncExitStack() as self._stack:
            enter = self._stack.enter_async_context
            client = await new_client_from_config(str(self.plane.kubeconfig))
            self.api = Api(await enter(client))
            self.session = await enter(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))
            async with asyncio.TaskGroup() as self._tasks:
                await self._start_parts()
                self._started.set()
                await asyncio.Future()

    async def _start_parts(self) -> None:
        self.pods = self.mirror("/api/v1/pods")
        self._deployments = self.mirror(DEPLOYMENTS)
        self.nodes = Nodes(self.api)
        await self.nodes.register(SYSTEM_NODE, {"cpu": "64", "memory": "256Gi"}, labels={}, annotations={})
        self.keep_doing(self.nodes.heartbeat, HEARTBEAT_SECONDS)

        self.services = self.mirror("/api/v1/services")
        host = Host(self.plane, self.api, self._images, self.journal, self.services)
        self.kubelet = Kubelet(host, self.nodes, self.pods, self._tasks)
        self.keep_doing(self.kubelet.reconcile)

        proxy = ServiceProxy(self.services, self.pods)
        self._stack.callback(proxy.close)
        self.keep_doing(proxy.reconcile)

    async def _listen(self, handler: Handler, tls: ssl.SSLContext | None, address: str | None) -> str:
        runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        self._stack.push_async_callback(runner.cleanup)
        site = web.TCPSite(runner, address or str(next(self._addresses)), 8080, ssl_context=tls)
        await site.start()
        return site.name
