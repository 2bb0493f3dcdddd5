"""New revisions, good and bad. tests/simulator has the rules in detail."""

import shlex


def deploy(service, revision, *mood):
    service.spec["variants"][0]["revision"] = revision
    service.server["args"][2:] = mood
    service.apply()


def test_a_revision_that_fails_is_rolled_back_until_the_spec_is_reverted(service):
    service.spec["variants"][0]["revision"] = "1"
    del service.spec["rollout"]
    service.start(burst=1, period=0.2)
    old = service.pods("replica").keys()

    deploy(service, "2", "flaky")

    message = service.wait_for_reason("RolledOut", "RolledBack")["message"]
    assert message.startswith("Revision 2 of first was rolled back: it failed ")
    service.wait_for("its nodes to go", lambda: len(service.machines()) == 2)
    assert service.events("RolledBack") == [message]
    service.load.wait_for("the old revision", revision="1")

    deploy(service, "1")

    service.assert_well(replicas=2, ordered=4)
    assert service.pods("replica").keys() == old


def test_a_revision_that_waits_for_a_person_answers_only_those_who_ask_for_it(service):
    service.spec["variants"][0]["revision"] = "1"
    service.spec["rollout"] = {"steps": [{"weight": 0, "pause": "Manual"}]}
    service.start()

    deploy(service, "2")

    command = service.wait_for_reason("RolledOut", "Paused")["message"].partition("kubectl ")[2]
    service.wait_for(
        "a tester's answer",
        lambda: service.ask("a", headers={"Spillway-Revision": "2"}).result().revision == "2",
    )
    service.keep_serving(3)
    assert {reply.revision for reply in service.load.replies} == {"1"}

    service.cluster.plane.kubectl(*shlex.split(command))

    service.load.wait_for("the new revision", revision="2")
    service.assert_well(replicas=2, ordered=4)
