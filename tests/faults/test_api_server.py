"""An API server that is there but troublesome, during a change that needs every controller."""

import itertools

from tests.faults.proxy import Watch

SANDBOX = "first"


def test_conflicts_and_429s(service):
    service.start()
    proxy = service.cluster.proxy
    one_in_three, one_in_two = itertools.cycle([True, False, False]), itertools.cycle([True, False])

    with (
        proxy.refusing(429, "TooManyRequests", lambda _: next(one_in_three)) as throttled,
        proxy.refusing(
            409, "Conflict", lambda request: request.method != "GET" and next(one_in_two)
        ) as conflicts,
    ):
        proxy.disturb_watches(Watch.end)
        service.roll_out()
        service.assert_well(replicas=2, ordered=4)

    assert throttled["GET"] and throttled["PATCH"] and conflicts["PATCH"]


def test_a_rotated_token(service):
    service.start()
    cluster = service.cluster
    old = set(cluster.proxy.tokens)
    starts = len(service.cloud.journal.entries("ContainerStarted"))

    service.cloud.call(service.cloud.kubelet.rotate_tokens())

    with cluster.proxy.refusing(401, "Unauthorized", lambda r: r.headers["Authorization"] in old) as refused:
        cluster.proxy.disturb_watches(Watch.end)
        service.roll_out()
        service.assert_well(replicas=2, ordered=4)
    assert refused
    restarted = service.cloud.journal.entries("ContainerStarted")[starts:]
    assert {entry.detail["container"] for entry in restarted} == {"server"}
