"""The status and Events tell what callers meet, and why."""

import time

from tools.sandbox.objects import condition


def test_requests_whose_clients_give_up_are_misses(service):
    service.limit(1)
    service.start(burst=1)
    service.add_load(service.url, 20, patience=2)

    assert service.wait_for_reason("MeetingSLO", "CapacityLimit")["status"] == "False"


def test_a_rollout_and_its_errors_name_the_revision(service):
    service.spec["variants"][0]["revision"] = "r1"
    service.spec["rollout"]["steps"] = []
    service.start()

    service.spec["variants"][0]["revision"] = "r2"
    service.server["args"].append("indiscreet")
    service.apply()

    assert "Revision r2 of variant first" in service.wait_for("errors", lambda: errors_of(service, "r2"))
    rollout = "revision r2 of first in place of revision r1"
    assert any(rollout in note for note in service.events("Reconfigured"))
    service.wait_for("its end", lambda: service.events("RolledOut") == [f"Rolled out {rollout}."])


def errors_of(service, revision):
    found = condition(service.object(), "MeetingSLO")
    return found["reason"] == "Errors" and revision in found["message"] and found["message"]


def test_a_service_that_is_idle_at_zero_replicas_is_ready(service):
    service.limit(0, 2)
    service.apply()
    assert service.wait_for_reason("Ready", "Idle")["status"] == "True"

    assert service.ask("a").result().right


def test_one_refused_request_of_many_rows_buys_nothing(service):
    service.limit(1, 8)
    service.start(burst=1)

    assert service.ask(*["a"] * 5000).result().status == 400

    time.sleep(20)
    service.assert_well(replicas=1, ordered=1)
