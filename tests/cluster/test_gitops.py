"""What Argo CD and Flux see of Spillway."""

import json
import re
import shutil

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from tests.cluster.conftest import AS_GITOPS, RELEASE, TOY, get
from tools.sandbox.processes import ROOT

PATCH = ROOT / "examples/argocd/health.yaml"
CHECKS = yaml.safe_load(PATCH.read_text())["data"]
# Each false condition that the controllers write. `Fails` needs a person, and `Awaits` does not.
FINDINGS = {
    found
    for source in (ROOT / "controllers").rglob("*.cc")
    for found in re.findall(r'(Fails|Awaits)\(\s*"(\w+)",\s*"(\w+)"', source.read_text())
}


def health(item):
    """Runs the check as Argo CD does: with `obj` as a global, and with no string, math or io library."""
    lua = LuaRuntime()
    lua.execute('string, math, io, debug, coroutine = nil; getmetatable("").__index = nil')
    lua.globals().obj = lua.table_from(item, recursive=True)
    return dict(lua.execute(CHECKS[f"resource.customizations.health.spillway.dev_{item['kind']}"]))


def service_with(*false_conditions, generation=1):
    conditions = [
        {"type": kind, "status": "False", "reason": reason, "message": "Why.", "observedGeneration": 1}
        for kind, reason in false_conditions
    ]
    status = {"observedGeneration": 1, "conditions": conditions}
    return {"kind": "InferenceService", "metadata": {"generation": generation}, "status": status}


def test_what_needs_a_person_is_degraded_and_nothing_else():
    assert {"NoRoom", "GatewayPending", "ProfilingFailed"} < {reason for *_, reason in FINDINGS}
    for how, kind, reason in FINDINGS:
        assert (health(service_with((kind, reason)))["status"] == "Degraded") == (how == "Fails"), reason


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ([("Ready", "GatewayPending")], "Progressing"),
        ([("RolledOut", "AwaitingProfile"), ("Profiled", "Profiling")], "Progressing"),
        ([("RolledOut", "AwaitingProfile"), ("Profiled", "ProfilingFailed")], "Degraded"),
        ([("Ready", "ReplicasPending"), ("RolledOut", "Held")], "Suspended"),
        ([("Ready", "PoolMissing"), ("RolledOut", "Held")], "Degraded"),
        ([("RolledOut", "Paused")], "Suspended"),
        ([("RolledOut", "RolledBack")], "Degraded"),
        ([("MeetingSLO", "ObjectiveUnreachable")], "Degraded"),
        ([("MeetingSLO", "Late"), ("Profiled", "ProfileMissing")], "Healthy"),
    ],
)
def test_the_gravest_condition_decides(conditions, expected):
    assert health(service_with(*conditions))["status"] == expected


def test_a_status_of_an_earlier_spec_says_nothing():
    assert health(service_with(("Ready", "PoolMissing"), generation=2))["status"] == "Progressing"


def test_what_the_operator_has_not_seen_is_not_ready(cluster):
    for manifest in yaml.safe_load_all(TOY.read_text()):
        manifest["metadata"] = {"name": "unseen"}
        created = cluster.kubectl("create", "--dry-run=server", "-ojson", "-f-", stdin=json.dumps(manifest))
        item = json.loads(created.stdout)
        assert item["status"]["observedGeneration"] != item["metadata"]["generation"]  # All that Flux needs.
        assert health(item)["status"] == "Progressing"


def test_the_check_patches_argos_settings_with_kubectl_and_kustomize(cluster, tmp_path):
    settings = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "argocd-cm"},
        "data": {"a": "b"},
    }
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    cluster.kubectl("create", "-f", tmp_path / "settings.yaml")
    cluster.kubectl("patch", "configmap", "argocd-cm", "--patch-file", PATCH)
    assert get(cluster, "configmap/argocd-cm")["data"] == CHECKS | {"a": "b"}

    shutil.copy(PATCH, tmp_path)
    (tmp_path / "kustomization.yaml").write_text(
        "{resources: [settings.yaml], patches: [{path: health.yaml}]}"
    )
    assert yaml.safe_load(cluster.kubectl("kustomize", tmp_path).stdout)["data"] == CHECKS | {"a": "b"}


def test_the_operator_owns_no_field_of_a_spec_and_leaves_no_difference(deployed):
    for item in get(deployed.plane, "-nteam", "capacitypool/rack", "sws/toy", "--show-managed-fields")[
        "items"
    ]:
        others = [
            each["fieldsV1"] for each in item["metadata"]["managedFields"] if each["manager"] != "gitops"
        ]
        assert any("f:status" in fields for fields in others)
        assert not any("f:spec" in fields for fields in others)
        assert {key for fields in others for key in fields.get("f:metadata", ())} <= {"f:finalizers"}
        assert item["metadata"]["generation"] == 1
    assert deployed.plane.kubectl("diff", *AS_GITOPS, "-f", TOY).stdout == ""


def test_applying_the_chart_again_changes_nothing(deployed):
    manifests = deployed.plane.helm("get", "manifest", *RELEASE).stdout
    assert (
        deployed.plane.kubectl("diff", *AS_GITOPS, "--force-conflicts", "-f-", stdin=manifests).stdout == ""
    )


def test_nothing_that_the_operator_makes_looks_as_if_it_came_from_git(deployed):
    made = get(
        deployed.plane, "-nteam", "deploy,svc,sa,rolebindings,pdb,modelprofiles", "-lspillway.dev/service"
    )
    assert len(made["items"]) >= 7
    assert "in-git" not in json.dumps(made)


def test_health_follows_the_operators_statuses(deployed):
    def wait_until(name, status, message=""):
        def fits():
            seen = health(get(deployed.plane, "-nteam", name))
            return seen["status"] == status and message in seen.get("message", "")

        deployed.wait_for(f"{name} to be {status}", fits)

    def edit(spec):
        deployed.plane.kubectl(
            "patch", "-nteam", "sws/copy", "--type=merge", "-p", json.dumps({"spec": spec})
        )

    wait_until("capacitypool/rack", "Healthy")
    copy = list(yaml.safe_load_all(TOY.read_text()))[-1]
    copy["metadata"]["name"] = "copy"
    copy["spec"]["variants"][0]["modelName"] = "toy"
    del copy["spec"]["profiling"]
    deployed.plane.kubectl("create", "-f-", stdin=json.dumps(copy))
    wait_until("sws/copy", "Healthy", "1 x only")
    edit({"mode": "Hold"})
    wait_until("sws/copy", "Suspended", "spec.mode")
    edit({"mode": "Manage", "variants": [copy["spec"]["variants"][0] | {"pools": ["nowhere"]}]})
    wait_until("sws/copy", "Degraded", "PoolMissing: ")
