"""Whom an endpoint answers, when the replicas or the gateways check keys."""

import base64
import signal

from tests.faults.model import KEY

BURST = 12  # More than one replica answers in time.


def answers(load, since=0):
    return {(reply.status, reply.tier) for reply in load.replies[since:]}


def restart_gateways(service):
    gateways = list(service.serving("gateway"))
    for pod in gateways:
        service.cluster.signal(pod, signal.SIGUSR1)
    for pod in gateways:
        service.wait_for("a restart", lambda pod=pod: len(service.cluster.story(pod, "PodReady")) == 2)


def test_only_a_caller_whom_the_replicas_accept_is_answered_by_the_endpoint(service):
    service.limit(0, 1)
    service.add_endpoint(price_per_second=1e-7)  # No node would be worth its price.
    service.server["args"].append("guarded")
    service.apply()
    service.wait_for("the service", lambda: service.holds("Ready"))
    service.wait_for("two gateways", lambda: len(service.serving("gateway")) == 2)
    strangers = [
        service.add_load(service.url, BURST, period=3, headers=h)
        for h in ({}, {"Authorization": "Bearer wrong"})
    ]
    known = service.add_load(service.url, BURST, period=2, headers={"Authorization": KEY})

    def wait_for_each_caller_to_be_judged():
        verdicts = [(known, (200, "serverless")), *((load, (401, "vm")) for load in strangers)]
        awaited = [(load, verdict, len(load.replies)) for load, verdict in verdicts]
        service.wait_for(
            "spill and refusals",
            lambda: all(verdict in answers(load, seen) for load, verdict, seen in awaited),
        )

    wait_for_each_caller_to_be_judged()
    restart_gateways(service)
    wait_for_each_caller_to_be_judged()

    for load in strangers:
        assert [reply for reply in load.replies if reply.status == 200 or reply.tier == "serverless"] == []
    assert service.plan()["open"]["kinds"] == []


def test_replicas_that_answer_anyone_are_asked_once_and_the_answer_outlasts_them(service):
    service.limit(0, 1)
    service.add_endpoint(price_per_second=1e-7)
    service.apply()
    service.wait_for("a replica to ask", lambda: service.serving("replica"))
    service.wait_for("two gateways", lambda: len(service.serving("gateway")) == 2)
    assert service.ask("a", headers={"Authorization": "Bearer one"}).result().right

    service.wait_for("it to go", lambda: not service.pods("replica"))
    restart_gateways(service)

    reply = service.ask("b", headers={"Authorization": "Bearer another"}).result()
    assert (reply.right, reply.tier) == (True, "serverless")


def test_gateways_check_api_keys_themselves_and_say_when_they_cannot(service):
    service.limit(0, 1)
    service.add_endpoint(price_per_second=1e-7)
    service.spec["gateway"] = {"apiKeys": {"secretName": "missing"}}
    service.apply()
    assert "Secret missing" in service.wait_for_reason("Ready", "SecretUnreadable")["message"]
    assert service.ask("a").result().status == 503

    keys = {"web": base64.b64encode(b"one\n").decode(), "batch": base64.b64encode(b"two").decode()}
    service.cluster.put(service.path_of("secrets", "keys", group="api/v1"), "v1", "Secret", data=keys)
    old = service.pods("gateway").keys()
    service.spec["gateway"] = {"apiKeys": {"secretName": "keys"}}
    service.apply()
    service.wait_for("new gateways", lambda: service.holds("Ready") and not old & service.pods().keys())

    given = [{"Authorization": "Bearer one"}, {"X-Api-Key": "two"}, {"X-Api-Key": "three"}, {}]
    assert [service.ask("a", headers=headers).result().status for headers in given] == [200, 200, 401, 401]
    assert not any(
        "X-Api-Key" in headers or "Authorization" in headers for headers in service.endpoint.headers
    )


def test_no_request_with_a_key_fails_while_keys_are_turned_on(service):
    service.cluster.put(
        service.path_of("secrets", "keys", group="api/v1"), "v1", "Secret", stringData={"web": "one"}
    )
    service.start(headers={"X-Api-Key": "one"})
    old = service.pods("gateway").keys()

    service.spec["gateway"] = {"apiKeys": {"secretName": "keys"}}
    service.apply()

    service.wait_for("new gateways", lambda: not old & service.pods().keys())
    assert service.ask("a").result().status == 401
    service.assert_well(replicas=2, ordered=2)
