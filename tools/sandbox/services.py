"""Each Service's cluster address, served as kube-proxy would: every connection to a random Ready pod."""

import asyncio
import random
from contextlib import closing, suppress
from functools import partial

from tools.sandbox.api import Json, Mirror
from tools.sandbox.objects import has_labels, is_deleted, is_ready, port_number

type Address = tuple[str, int]

FIRST_UNPRIVILEGED_PORT = 1024


class ServiceProxy:
    def __init__(self, services: Mirror, pods: Mirror) -> None:
        self._services = services
        self._pods = pods
        self._routes: dict[Address, tuple[Json, Json]] = {}  # The Service, and which of its ports.
        self._listeners: dict[Address, asyncio.Server] = {}

    async def reconcile(self) -> None:
        self._routes = {
            (service["spec"]["clusterIP"], port["port"]): (service, port)
            for service in self._services.items()
            if service["spec"].get("clusterIP", "None") != "None" and "selector" in service["spec"]
            for port in service["spec"]["ports"]
            if port["port"] >= FIRST_UNPRIVILEGED_PORT
        }
        for address in self._listeners.keys() - self._routes.keys():
            self._listeners.pop(address).close()
        for address in self._routes.keys() - self._listeners.keys():
            self._listeners[address] = await asyncio.start_server(partial(self._connect, address), *address)

    def close(self) -> None:
        for listener in self._listeners.values():
            listener.close()

    def _backends(self, address: Address) -> list[Address]:
        if address not in self._routes:
            return []
        service, port = self._routes[address]
        ready = [
            pod
            for pod in self._pods.items()
            if pod["metadata"]["namespace"] == service["metadata"]["namespace"]
            and has_labels(pod, service["spec"]["selector"])
            and is_ready(pod)
        ]
        # Pods that are being deleted are the last resort.
        return [
            (pod["status"]["podIP"], number)
            for pod in [pod for pod in ready if not is_deleted(pod)] or ready
            if (number := port_number(port["targetPort"], *pod["spec"]["containers"]))
        ]

    async def _connect(
        self, address: Address, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter
    ) -> None:
        with closing(to_client), suppress(OSError):
            if backends := self._backends(address):
                from_pod, to_pod = await asyncio.open_connection(*random.choice(backends))
                with closing(to_pod):
                    await asyncio.gather(_copy(from_client, to_pod), _copy(from_pod, to_client))


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(65536):
        sink.write(data)
        await sink.drain()
    sink.write_eof()
