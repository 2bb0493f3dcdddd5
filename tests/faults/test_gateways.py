"""Faults of gateways, and of their view of the cluster. The oldest is the one that dispatches."""

import signal
import socket
import time

import pytest

from tests.faults.proxy import Watch

OLDEST_OR_NOT = pytest.mark.parametrize("which", [0, 1], ids=["dispatching", "forwarding"])


def load_on(service, gateway):
    url = service.url(service.pods()[gateway]["status"]["podIP"])
    load = service.add_load(lambda: url, burst=3)
    load.wait_for(f"answers from {gateway}")
    return load


@OLDEST_OR_NOT
def test_a_gateway_that_is_stopped_fails_no_request(service, which):
    service.start()
    victim = list(service.serving("gateway"))[which]

    service.cluster.delete(service.path_of("pods", victim, "api/v1"))

    (ended,) = service.wait_for("it to exit", lambda: service.cluster.story(victim, "ContainerExited"))
    assert ended.detail["code"] == 0
    service.wait_for("another", lambda: len(service.serving("gateway")) == 2)
    service.assert_well(replicas=2, ordered=2)


@OLDEST_OR_NOT
def test_a_gateway_that_is_killed_fails_only_its_own_connections(service, which):
    service.start()
    gateways = list(service.serving("gateway"))
    victim = gateways.pop(which)
    through_the_service, service.load = service.load, load_on(service, *gateways)

    service.cluster.signal(victim, signal.SIGKILL)

    service.wait_for("its restart", lambda: len(service.cluster.story(victim, "PodReady")) == 2)
    through_the_service.wait_for("answers through the Service")
    through_the_service.stop()
    assert {reply.status for reply in through_the_service.failures()} <= {0}
    service.assert_well(replicas=2, ordered=2)


def test_a_hung_gateway_holds_up_none_of_the_others_requests(service):
    service.start()
    service.load.stop()
    victim, other = service.serving("gateway")
    service.load = load_on(service, other)

    service.cluster.signal(victim, signal.SIGSTOP)

    service.keep_serving(5)
    service.cluster.signal(victim, signal.SIGCONT)
    service.assert_well(replicas=2, ordered=2)


def test_gateways_whose_watches_are_silent_still_follow_a_rollout(service):
    service.start()

    assert service.cluster.proxy.disturb_watches(Watch.go_silent, service.name) == 4
    service.roll_out()

    service.keep_serving(5)
    service.assert_well(replicas=2, ordered=4)
    # A gateway logs each call that fails, even if it then tries another replica.
    assert [pod for pod in service.pods("gateway") if '"warning"' in service.cluster.log(pod)] == []


def test_gateways_keep_their_rights_while_those_under_a_new_account_cannot_start(service):
    service.start()
    service.spec["gateway"] = {"serviceAccountName": "missing"}

    service.roll_out()

    service.assert_well(replicas=2, ordered=4)
    account = service.path_of("serviceaccounts", f"{service.name}-gateway", group="api/v1")
    assert service.cluster.get(account)


def test_a_probe_that_stalls_after_connecting_is_answered(service):
    service.start()
    _, gateway = service.serving("gateway").popitem()
    with socket.create_connection((gateway["status"]["podIP"], 9090)) as connection:
        time.sleep(4)
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: gateway\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"
