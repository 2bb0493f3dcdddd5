"""Profiling on a pool that cannot grow, whose node is not empty."""

import json

from tests.pools.pool import SPILLWAY, on
from tests.sandbox import pods


def profile_beside(pool, taken, time):
    """The trials are of one core and of two, on a node of two where a neighbour has `taken`."""
    pool.add_stranger("neighbour", on(pool.add_node(1)), cpu=taken)
    pool.declare(scaling="Fixed")
    samples = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": pool.name}, "data": {"a": "{}"}}
    pool.cloud.plane.kubectl("create", "-f-", stdin=json.dumps(samples))
    budget = {"time": time}
    spec = {
        "slo": {"latency": "5s"},
        "protocol": "Http",
        "limits": {"minReplicas": 0},
        "gateway": {"replicas": 1},
        "profiling": {
            "samples": {"configMap": pool.name},
            "calls": 100,
            "concurrency": [1],
            "budget": budget,
        },
        "variants": [
            {"name": "only", "pools": [pool.name], "template": {"spec": {"containers": [pods.ECHO]}}}
        ],
    }
    pool.put(f"{SPILLWAY}/namespaces/default/inferenceservices", "InferenceService", pool.name, spec=spec)


def test_a_trial_that_has_no_room_is_passed_over(pool):
    profile_beside(pool, "500m", time="30m")
    pool.wait_for_reason(pool.service, "Profiled", "Measured")


def test_a_pool_with_room_for_no_trial_is_named_as_the_cause(pool):
    profile_beside(pool, "1500m", time="30s")
    message = pool.wait_for_reason(pool.service, "Profiled", "ProfilingFailed")["message"]
    assert "had no room" in message
    assert "budget" not in message
