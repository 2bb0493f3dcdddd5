"""Nodes that someone else takes away, with kubectl's own drain."""

import pytest


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_drain_ends_and_fails_no_request(service, replicas):
    service.limit(replicas)
    service.start(burst=1)
    service.settle(replicas)
    old = service.serving("replica")
    nodes = [pod["spec"]["nodeName"] for pod in old.values()]

    service.cluster.plane.kubectl("drain", *nodes, "--timeout=3m")

    assert not old.keys() & service.pods().keys()
    service.load.wait_for("answers from the new replicas")
    service.restart_load()
    first_ready = min(e.time for e in service.journal("PodReady") if e.subject in service.serving("replica"))
    assert first_ready < max(e.time for e in service.journal("ContainerExited") if e.subject in old)
    service.cluster.plane.kubectl("uncordon", *nodes)
    service.settle(replicas)
