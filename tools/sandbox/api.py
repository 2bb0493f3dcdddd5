"""The cloud's view of the Kubernetes API: plain JSON objects over the official client."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from kubernetes.aio.client import ApiClient

type Json = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
# How long a watch lasts, since listing thousands of objects again takes long. The server ends other calls.
DAY = 24 * 3600


class ApiError(Exception):
    """The API server refused a call, or could not be reached (status 0)."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Api:
    """Calls by path. Every failure is an ApiError."""

    def __init__(self, client: ApiClient) -> None:
        self._client = client

    async def get(self, path: str) -> Json:
        return await self._call("GET", path)

    async def create(self, path: str, body: Json) -> Json:
        return await self._call("POST", path, body)

    async def apply(self, path: str, body: Json) -> Json:
        query = "?fieldManager=sandbox&force=true"
        return await self._call("PATCH", path + query, body, "application/apply-patch+yaml")

    async def patch(self, path: str, body: Json, kind: str = MERGE_PATCH) -> Json:
        return await self._call("PATCH", path, body, kind)

    async def delete(self, path: str, options: Json | None = None) -> None:
        """Succeeds too if the object is gone already."""
        try:
            await self._call("DELETE", path, options)
        except ApiError as error:
            if error.status != 404:
                raise

    async def watch(self, path: str, version: str) -> AsyncIterator[Json]:
        async with self._open(
            "GET", f"{path}?watch=1&timeoutSeconds={DAY}&resourceVersion={version}"
        ) as response:
            async for line in response.content:
                yield json.loads(line)

    async def _call(
        self, method: str, path: str, body: Json | None = None, content_type: str = "application/json"
    ) -> Json:
        async with self._open(method, path, body, content_type) as response:
            answer: Json = await response.json()
            return answer

    @asynccontextmanager
    async def _open(
        self, method: str, path: str, body: Json | None = None, content_type: str = "application/json"
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = {"Accept": "application/json", "Content-Type": content_type}
        request = await self._client.param_serialize(
            method, path, header_params=headers, body=body, auth_settings=["BearerToken"]
        )
        try:
            async with (await self._client.call_api(*request, _request_timeout=DAY)).response as response:
                if not response.ok:
                    raise ApiError(response.status, f"{method} {path}: {await response.text()}")
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ApiError(0, f"{method} {path}: {error!r}") from error


class Mirror:
    """A copy of one collection, which `follow` keeps current. Any thread may read it."""

    def __init__(self, api: Api, path: str) -> None:
        self._api = api
        self._path = path
        self._by_uid: dict[str, Json] = {}

    def items(self) -> list[Json]:
        return list(self._by_uid.values())

    async def follow(self) -> None:
        """Lists, then watches until the stream ends."""
        listed = await self._api.get(self._path)
        self._by_uid = {item["metadata"]["uid"]: item for item in listed["items"]}
        async for event in self._api.watch(self._path, listed["metadata"]["resourceVersion"]):
            match event["type"]:
                case "ADDED" | "MODIFIED":
                    self._by_uid[event["object"]["metadata"]["uid"]] = event["object"]
                case "DELETED":
                    self._by_uid.pop(event["object"]["metadata"]["uid"], None)


async def repeat(step: Callable[[], Awaitable[None]], interval: float = 0.1) -> None:
    """Runs `step` for ever. A cloud outlives its API server, so a failed call only ends that pass."""
    while True:
        try:
            await step()
        except ApiError as error:
            logging.getLogger("sandbox").info("%s", error)
        await asyncio.sleep(interval)
