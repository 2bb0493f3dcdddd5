"""Steady load in which every request has a tag of its own, which its answer must echo."""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import dataclass

import aiohttp

from tests.faults.model import OWN_HEADER, tensor

LONGEST_SECONDS = 600


@dataclass(frozen=True)
class Reply:
    status: int  # Zero if the connection failed.
    right: bool = False
    variant: str = ""
    tier: str = ""
    merged: bool = False
    problem: str = ""
    revision: str = ""


class Load:
    """Sends `burst` requests at once every `period` seconds, so that some are merged, and never retries.

    `url` is asked each time, as a client would ask DNS. Connections are kept alive.
    """

    def __init__(self, cloud, url, burst, period=1, headers=None, query=None, patience=120):
        self.replies = []
        self.mark = secrets.token_hex(8)  # Every tag starts with it.
        self._cloud = cloud
        self._url = url
        self._headers = headers
        self._query = query
        self._patience = aiohttp.ClientTimeout(total=patience)
        self._sent = 0
        self._stopping = False
        self._task = cloud.call(self._start(burst, period))

    def stop(self):
        """Returns when every request has ended."""
        self._stopping = True
        self._cloud.call(asyncio.wait([self._task]))
        self._task.result()
        assert len(self.replies) == self._sent > 0

    def failures(self):
        return [reply for reply in self.replies if not reply.right]

    def wait_for(self, what, count=8, **wanted):
        """Waits for `count` new right answers in a row that have the `wanted` fields."""
        seen = len(self.replies)

        def came():
            latest = self.replies[seen:][-count:]
            return sum(r.right and wanted.items() <= vars(r).items() for r in latest) == count

        self._cloud.wait_for(what, came, timeout=180)

    async def _start(self, burst, period):
        return asyncio.create_task(self._run(burst, period))

    async def _run(self, burst, period):
        connector = aiohttp.TCPConnector(limit=0)
        session = aiohttp.ClientSession(connector=connector, timeout=self._patience, headers=self._headers)
        async with session, asyncio.TaskGroup() as requests:
            for _ in range(int(LONGEST_SECONDS / period)):
                for _ in range(burst):
                    self._sent += 1
                    requests.create_task(self._ask(session, f"{self.mark}-{self._sent}"))
                await asyncio.sleep(period)
                if self._stopping:
                    return

    async def _ask(self, session, tag):
        try:
            async with session.post(
                self._url(), params=self._query, json={"inputs": [tensor([tag])]}
            ) as response:
                self.replies.append(_judge(tag, response, await response.read()))
        except aiohttp.ClientError as error:
            self.replies.append(Reply(0, problem=repr(error)))
        except TimeoutError:
            self.replies.append(Reply(-1, problem="it hung"))


async def ask(url, tags, headers=None):
    """One request, whose answer must echo its first tag."""
    async with aiohttp.request("POST", url, json={"inputs": [tensor(tags)]}, headers=headers) as response:
        return _judge(tags[0], response, await response.read())


def _judge(tag, response, body):
    variant, tier, revision = (
        response.headers.get(f"Spillway-{name}", "") for name in ("Variant", "Tier", "Revision")
    )
    with suppress(ValueError, KeyError):
        answer = json.loads(body)
        if response.status == 200 and answer["outputs"] == [tensor([tag])]:
            return Reply(
                200,
                True,
                variant,
                tier,
                tier == "vm" and OWN_HEADER not in response.headers,
                revision=revision,
            )
    return Reply(response.status, False, variant, tier, problem=f"{tag}: {body[:500]}")
