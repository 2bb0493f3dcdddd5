import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.error import HTTPError

import pytest
from aiohttp import web

from tests.sandbox import pods
from tools.sandbox.bill import CallPrice
from tools.sandbox.functions import FunctionType, Instances

KIND = FunctionType(
    "f", CallPrice(per_second=1, per_call=0), 0.5, idle_seconds=600, max_instances=2, network_seconds=0
)


def test_the_most_recently_used_instance_is_reused_so_a_spare_one_expires():
    instances = Instances(KIND)
    assert [instances.take(0), instances.take(0)] == [False, False]
    instances.release(1)
    instances.release(2)
    for now in (300, 599):
        assert instances.take(now)
        instances.release(now)
    assert [instances.take(700), instances.take(700)] == [True, False]


def test_the_first_call_starts_cold_and_pays_for_it(cloud):
    pods.create(cloud, "code")
    url = cloud.add_function(replace(KIND, name="twice"), pods.url_when_ready(cloud, "code"))
    began = time.monotonic()

    answers = [pods.call(f"{url}/infer?n={n}", b"hello") for n in range(2)]

    assert [(a["path"], a["body"]) for a in answers] == [("/infer?n=0", "hello"), ("/infer?n=1", "hello")]
    assert [call.detail["cold"] for call in pods.story(cloud, "twice", "Called")] == [True, False]
    assert cloud.bill.between(began, time.monotonic()).functions >= KIND.cold_start_seconds


def test_a_call_past_the_concurrency_limit_gets_429(cloud):
    gate = asyncio.Event()

    async def held(request):
        if request.path == "/open":
            gate.set()
        await gate.wait()
        return web.json_response({})

    backend = cloud.serve(held)
    url = cloud.add_function(replace(KIND, name="full"), backend)
    with ThreadPoolExecutor() as pool:
        admitted = [pool.submit(pods.call, url) for _ in range(2)]
        cloud.wait_for("two calls", lambda: len(pods.story(cloud, "full", "Called")) == 2)
        with pytest.raises(HTTPError, match="429"):
            pods.call(url)
        pods.call(f"{backend}/open")
        assert [call.result() for call in admitted] == [{}, {}]
    assert pods.call(url) == {}
