"""What the real API server makes of the CRDs."""

import copy
import json

import pytest
import yaml

from tests.shared import shared
from tools.sandbox.processes import ROOT

EXAMPLES = ROOT / "tests/api/resources.yaml"
RESOURCES = {resource["metadata"]["name"]: resource for resource in yaml.safe_load_all(EXAMPLES.read_text())}
EDITS = yaml.safe_load((ROOT / "tests/api/edits.yaml").read_text())


def edited(name, pointer, value):
    parent = resource = copy.deepcopy(RESOURCES[name])
    *path, last = [int(step) if step.isdigit() else step for step in pointer.split("/")[1:]]
    for step in path:
        parent = parent[step]
    if value is None:
        del parent[last]
    elif last == len(parent):
        parent.append(value)
    else:
        parent[last] = value
    return resource


def dry_run(cluster, resource):
    return cluster.kubectl("apply", "--dry-run=server", "-f-", stdin=json.dumps(resource), check=False)


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("edit", EDITS["refused"], ids=lambda edit: edit[1])
def test_refuses_what_the_parser_refuses(cluster, edit):
    result = dry_run(cluster, edited(*edit[:3]))
    assert result.returncode != 0
    assert edit[3] in result.stderr


@pytest.mark.parametrize("edit", EDITS["accepted"], ids=lambda edit: edit[1])
def test_accepts_what_the_parser_accepts(cluster, edit):
    result = dry_run(cluster, edited(*edit))
    assert result.returncode == 0, result.stderr


def test_accepts_the_scenarios_unchanged(cluster):
    assert (
        "inferenceservice" in cluster.kubectl("apply", "--dry-run=server", "-f", shared("scenarios")).stdout
    )


def test_accepts_a_profile_of_the_largest_size(cluster):
    batches = [{"size": size, "p50": "12.345ms", "p99": "23.456ms"} for size in range(1, 65)]
    profile = edited("profile", "/spec/shapes", [{"resources": {"cpu": 1}, "batches": batches}] * 256)
    cluster.kubectl("create", "--dry-run=server", "-f-", stdin=json.dumps(profile))


@pytest.mark.parametrize("how", [["create"], ["apply"], ["apply", "--server-side"]], ids=" ".join)
def test_a_template_keeps_its_hash(cluster, how):
    # The text, and not RESOURCES, so that kubectl is the one that types its scalars.
    text = EXAMPLES.read_text().split("\n---\n")[0]
    service = json.loads(cluster.kubectl(*how, "--dry-run=server", "-f-", "-ojson", stdin=text).stdout)
    template = without_nulls(service["spec"]["variants"][0]["template"])
    assert template == without_nulls(RESOURCES["service"]["spec"]["variants"][0]["template"])
    assert isinstance(template["spec"]["terminationGracePeriodSeconds"], int)


def test_get_shows_the_objective_plan_and_cost(cluster):
    cluster.kubectl("create", "-f-", stdin=json.dumps(edited("service", "/metadata/name", "shown")))
    status = {
        "conditions": [{"type": "Ready", "status": "True", "reason": "Serving"}],
        "observed": {"latency": "212ms", "spilled": 0.03, "costPerHour": 0.41},
        "plan": {"summary": "2 x int8"},
    }
    patch = json.dumps({"status": status})
    cluster.kubectl("patch", "sws", "shown", "--subresource=status", "--type=merge", "-p", patch)
    header, row = [
        " ".join(line.split()) for line in cluster.kubectl("get", "sws", "shown").stdout.splitlines()
    ]
    assert header == "NAME OBJECTIVE P99 PLAN SPILL $/H READY AGE"
    assert row.startswith("shown 300ms 212ms 2 x int8 0.03 0.41 True ")


def test_explain_is_a_manual(cluster):
    assert "such as `300ms`" in cluster.kubectl("explain", "sws.spec.slo.latency").stdout
