from tools.sandbox.objects import condition


def assert_warned(stage, name, kind, reason, *words):
    """The service gets that false condition, and a Warning Event, each with all of `words`."""

    def found():
        seen = condition(stage.get("sws", name), kind)
        return seen if seen.get("reason") == reason else None

    seen = stage.cloud.wait_for(reason, found)
    selector = f"--field-selector=involvedObject.name={name},reason={reason},type=Warning"
    events = stage.cloud.wait_for("an Event", lambda: stage.get("events", selector)["items"])
    assert seen["status"] == "False"
    for word in words:
        assert word in seen["message"]
        assert word in events[0]["message"]
    stage.plane.kubectl("delete", "sws", name)


def test_a_missing_pool_is_named_in_a_condition_and_an_event(stage, service):
    service["metadata"]["name"] = "lost"
    for variant in service["spec"]["variants"]:
        variant["pools"] = ["nowhere"]

    stage.apply(service)

    assert_warned(stage, "lost", "Ready", "PoolMissing", "nowhere", "CapacityPool")


def test_an_unreachable_objective_is_explained_in_a_condition_and_an_event(stage, service, profiles):
    service["metadata"]["name"] = "hasty"
    service["spec"]["slo"]["latency"] = "20ms"
    renamed = [
        profile | {"metadata": {"name": f"hasty-{n}"}, "spec": profile["spec"] | {"service": "hasty"}}
        for n, profile in enumerate(profiles)
    ]

    stage.apply(*renamed, service)

    assert_warned(stage, "hasty", "MeetingSLO", "ObjectiveUnreachable", "20ms", "spec.slo.latency")
