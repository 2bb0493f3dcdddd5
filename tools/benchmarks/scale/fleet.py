"""The services under test, as their owners see them."""

import asyncio
import json
from collections.abc import Awaitable, Iterable
from pathlib import Path

import yaml

from tools.benchmarks.scale.history import full_history
from tools.sandbox.api import Api, Json, Mirror
from tools.sandbox.objects import condition

GROUP = "/apis/spillway.dev/v1alpha1"
SERVICES_PER_NAMESPACE = 10
CALLS_AT_ONCE = 8
NODE_POOL, SERVERLESS_POOL = yaml.safe_load_all(Path(__file__).with_name("pools.yaml").read_text())


async def several_at_once(calls: Iterable[Awaitable[object]]) -> None:
    remaining = iter(calls)

    async def work() -> None:
        for call in remaining:
            await call

    await asyncio.gather(*(work() for _ in range(CALLS_AT_ONCE)))


class Fleet:
    """Services' names are unique across namespaces."""

    def __init__(self, api: Api, size: int) -> None:
        self._api = api
        self._namespaces = {f"model-{n}": f"team-{n // SERVICES_PER_NAMESPACE}" for n in range(size)}
        self.names = list(self._namespaces)
        self.mirror = Mirror(api, f"{GROUP}/inferenceservices")

    async def declare(self) -> None:
        for pool in (NODE_POOL, SERVERLESS_POOL):
            await self._api.create(f"{GROUP}/capacitypools", pool)
        await several_at_once(map(self._add_namespace, set(self._namespaces.values())))
        pattern = json.dumps(list(yaml.safe_load_all(Path(__file__).with_name("service.yaml").read_text())))
        await several_at_once(
            self._api.create(f"{GROUP}/namespaces/{namespace}/{item['kind'].lower()}s", item)
            for name, namespace in self._namespaces.items()
            for item in json.loads(pattern.replace("NAME", name))
        )

    async def remember(self) -> None:
        """Gives every service a full history."""
        history = {
            "apiVersion": GROUP.removeprefix("/apis/"),
            "kind": "TrafficHistory",
            "spec": full_history(),
        }
        await several_at_once(
            self._api.create(
                f"{GROUP}/namespaces/{namespace}/traffichistories", history | {"metadata": {"name": name}}
            )
            for name, namespace in self._namespaces.items()
        )

    async def spoil(self, name: str) -> None:
        """Gives a service a gateway template that the API server refuses each time that it is tried."""
        path = f"{GROUP}/namespaces/{self._namespaces[name]}/inferenceservices/{name}"
        await self._api.patch(path, {"spec": {"gateway": {"podTemplate": {"spec": {"dnsPolicy": "Bad"}}}}})

    def by_name(self) -> dict[str, Json]:
        return {service["metadata"]["name"]: service for service in self.mirror.items()}

    def having(self, kind: str, **fields: str) -> set[str]:
        """The services whose condition of that type has those fields."""
        return {
            name for name, each in self.by_name().items() if fields.items() <= condition(each, kind).items()
        }

    def settled(self) -> set[str]:
        """The services that run all of a plan which rests on their traffic."""
        return set.intersection(
            *(self.having(kind, status="True") for kind in ("Ready", "RolledOut", "MeetingSLO"))
        )

    async def _add_namespace(self, name: str) -> None:
        await self._api.create("/api/v1/namespaces", {"metadata": {"name": name}})
        account = {"metadata": {"name": "default"}}  # The controller manager would make this.
        await self._api.create(f"/api/v1/namespaces/{name}/serviceaccounts", account)
