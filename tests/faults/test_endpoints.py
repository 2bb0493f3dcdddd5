"""Faults of a serverless endpoint."""

import pytest

from tests.faults.service import NODE_PRICE

MOODS = ["down", "slow", "throttling", "gone", "failing", "not-http", "web-page", "other-json"]


def wait_for_spill(service):
    seen = len(service.load.replies)
    service.wait_for(
        "spill", lambda: any(r.right and r.tier == "serverless" for r in service.load.replies[seen:])
    )


@pytest.mark.parametrize("mood", MOODS)
def test_a_replica_answers_for_an_endpoint_that_is(service, mood):
    """Each burst is too much to answer in time on the one replica, which catches up before the next."""
    service.limit(1)
    service.add_endpoint()
    service.start(burst=21, period=5)
    wait_for_spill(service)

    service.endpoint.turn(mood)

    service.keep_serving(12)
    service.endpoint.turn("well")
    wait_for_spill(service)
    service.assert_well(replicas=1, ordered=1)


@pytest.mark.parametrize("mood", ["down", "throttling", "failing"])
def test_nodes_are_bought_for_a_service_that_has_only_an_endpoint_that_is(service, mood):
    service.limit(0, 1)
    service.spec["gateway"] = {"public": True}
    service.add_endpoint(price_per_second=NODE_PRICE / 3600 / 100)
    service.start()
    service.settle(replicas=0)

    service.endpoint.turn(mood)

    service.load.wait_for("answers from a node", tier="vm")
    # With nothing left to answer them, requests can only be told so.
    service.restart_load(forgiving={429, 500, 502})
    service.assert_well(replicas=1, ordered=2)
