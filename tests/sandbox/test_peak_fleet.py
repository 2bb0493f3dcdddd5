import pytest

from tools.sandbox.demo.peak_fleet import Shape, peak_fleet, share_in_time
from tools.sandbox.demo.stage import NODE


def profile(variant, cpu, *batches):
    shape = {"resources": {"cpu": cpu}, "concurrency": 1, "batches": list(batches)}
    return {"spec": {"variant": variant, "shapes": [shape]}}


def steady(rate, start, end):
    return [start + n / rate for n in range((end - start) * rate)]


SURGE = steady(10, 0, 100) + steady(50, 100, 200)
ONE = {"size": 1, "p50": "100ms"}


@pytest.mark.parametrize(("seconds", "replicas", "share"), [([1], 1, 0.5), ([1], 2, 1), ([1, 1.5], 1, 0.5)])
def test_four_requests_at_once_with_two_seconds_to_spare(seconds, replicas, share):
    assert share_in_time([0] * 4, Shape("v", {}, 1, seconds), replicas, objective=2) == share


@pytest.mark.parametrize(
    ("profiles", "nodes", "variant"),
    [
        ([profile("a", "1", ONE)], 3, "a"),
        ([profile("a", "2", ONE)], 5, "a"),
        ([profile("a", "2", ONE), profile("b", "500m", ONE)], 2, "b"),
        ([profile("a", "1", ONE, {"size": 4, "p50": "130ms"})], 1, "a"),
        (
            [profile("a", "1", ONE, {"size": 2, "failure": "AnswersDiffer"}, {"size": 4, "p50": "130ms"})],
            3,
            "a",
        ),
    ],
)
def test_the_fleet_is_the_smallest_over_all_that_was_profiled(profiles, nodes, variant):
    fleet = peak_fleet(SURGE, profiles, NODE, objective=0.5, share=0.99)
    assert (fleet.nodes, fleet.shape.variant) == (nodes, variant)


def test_a_burst_within_the_miss_budget_buys_no_node():
    arrivals = steady(10, 0, 1000) + [1000] * 50
    assert peak_fleet(arrivals, [profile("a", "1", ONE)], NODE, objective=0.5, share=0.99).nodes == 1


def test_no_fleet_keeps_an_objective_below_the_fastest_answer():
    assert peak_fleet(SURGE, [profile("a", "1", ONE)], NODE, objective=0.05, share=0.99) is None
