"""A serverless platform. Instances are slots in front of one preloaded server; a cold start is a delay."""

import asyncio
import time
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from tools.sandbox.bill import Bill, CallPrice
from tools.sandbox.journal import Journal


@dataclass(frozen=True)
class FunctionType:
    name: str
    price: CallPrice
    cold_start_seconds: float
    idle_seconds: float
    max_instances: int
    network_seconds: float  # There and back. It is not billed.


class Instances:
    """Which instances exist. Each takes one call at a time."""

    def __init__(self, kind: FunctionType) -> None:
        self._kind = kind
        self._busy = 0
        self._idle_since: list[float] = []  # Most recently used last.

    @property
    def exhausted(self) -> bool:
        return self._busy >= self._kind.max_instances

    def take(self, now: float) -> bool:
        """Takes the most recently used instance, so that spare ones expire. Returns whether it was warm."""
        self._busy += 1
        self._idle_since = [since for since in self._idle_since if now - since < self._kind.idle_seconds]
        if not self._idle_since:
            return False
        self._idle_since.pop()
        return True

    def release(self, now: float) -> None:
        self._busy -= 1
        self._idle_since.append(now)


class Function:
    """Passes calls to `backend`, which must be able to take `max_instances` of them at once."""

    def __init__(
        self, kind: FunctionType, backend: str, session: aiohttp.ClientSession, bill: Bill, journal: Journal
    ) -> None:
        self._kind = kind
        self._backend = backend
        self._session = session
        self._bill = bill
        self._journal = journal
        self._instances = Instances(kind)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        body = await request.read()
        await asyncio.sleep(self._kind.network_seconds / 2)
        if self._instances.exhausted:
            self._journal.record("Throttled", self._kind.name)
            response = web.json_response({"error": "too many concurrent calls"}, status=429)
        else:
            response = await self._invoke(request, body)
        await asyncio.sleep(self._kind.network_seconds / 2)
        return response

    async def _invoke(self, request: web.BaseRequest, body: bytes) -> web.Response:
        start = time.monotonic()
        warm = self._instances.take(start)
        warm_up = "Spillway-Warm-Up" in request.headers
        self._journal.record("Called", self._kind.name, cold=not warm, warm_up=warm_up)
        try:
            if not warm:
                await asyncio.sleep(self._kind.cold_start_seconds)
            return await forward(self._session, self._backend, request, body)
        finally:
            end = time.monotonic()
            self._instances.release(end)
            self._bill.charge_call(self._kind.price, start, end)


async def forward(
    session: aiohttp.ClientSession, backend: str, request: web.BaseRequest, body: bytes
) -> web.Response:
    """Repeats `request` to `backend`, and returns its answer or 502."""
    url = backend + request.raw_path
    try:
        async with session.request(
            request.method, url, data=body, headers={"Content-Type": request.content_type}
        ) as answer:
            return web.Response(
                status=answer.status, body=await answer.read(), content_type=answer.content_type
            )
    except aiohttp.ClientError as error:
        return web.json_response({"error": str(error)}, status=502)
