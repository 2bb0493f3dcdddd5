"""Stands in for every gateway's /stats, and notes when the operator asks."""

import asyncio
import re
import time
from collections.abc import Callable, Collection
from typing import cast

from tools.benchmarks.scale.fleet import Fleet
from tools.benchmarks.scale.traffic import Traffic

ADMIN_PORT = 9090


class Gateways:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._listeners: dict[str, asyncio.Server] = {}
        self._back_ends: dict[str, list[str]] = {}
        self._dispatchers: dict[str, str] = {}
        self._pulled_at: dict[str, float] = {}
        self._longest_gaps: dict[str, float] = {}
        self.dead: set[str] = set()  # Services whose dispatching gateway accepts, and never answers.

    async def start(self, service: str, address: str) -> None:
        """A service's first gateway dispatches, and so has all of its traffic."""
        dispatches = self._dispatchers.setdefault(service, address) == address
        traffic = Traffic(service if dispatches else None)

        def answer(since: int) -> bytes | None:
            if dispatches:
                self._note_pull(service)
                if service in self.dead:
                    return None
            return traffic.report(since, self._back_ends.get(service, []))

        loop = asyncio.get_running_loop()
        self._listeners[address] = await loop.create_server(lambda: _Connection(answer), address, ADMIN_PORT)

    def close(self) -> None:
        for listener in self._listeners.values():
            listener.close()

    async def follow_plans(self) -> None:
        for name, service in self._fleet.by_name().items():
            plan = service.get("status", {}).get("plan", {})
            self._back_ends[name] = [
                each["name"] for each in plan.get("groups", []) + plan.get("endpoints", [])
            ]

    def pulled_since(self, start: float) -> set[str]:
        return {service for service, pulled in self._pulled_at.items() if pulled > start}

    def forget_gaps(self) -> None:
        self._longest_gaps.clear()

    def longest_gap(self, services: Collection[str]) -> float:
        """Between two pulls of one of `services`, counting the gaps that are still open."""
        now = time.monotonic()
        return max(max(self._longest_gaps.get(name, 0), now - self._pulled_at[name]) for name in services)

    def _note_pull(self, service: str) -> None:
        now = time.monotonic()
        gap = now - self._pulled_at.get(service, now)
        self._longest_gaps[service] = max(gap, self._longest_gaps.get(service, 0))
        self._pulled_at[service] = now


class _Connection(asyncio.Protocol):
    """The least HTTP that serves the operator. A web framework would take more CPU than the operator does."""

    def __init__(self, answer: Callable[[int], bytes | None]) -> None:
        self._answer = answer
        self._request = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._request += data
        if asked := re.fullmatch(rb"GET /stats\?since=(\d+)[ &].*\r\n\r\n", self._request, re.DOTALL):
            self._request = b""
            if body := self._answer(int(asked[1])):
                self._transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
