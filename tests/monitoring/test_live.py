"""The chart with every option, in one restricted namespace, under load and scraped by a real Prometheus."""

import json
import re
from dataclasses import replace

import pytest
import yaml

from examples.minilm.model import SAMPLES
from tests.cluster.conftest import CHART
from tests.monitoring.panels import assert_every_panel_finds_data, has_data
from tests.shared import shared
from tools.sandbox.demo.command import Spillway
from tools.sandbox.demo.prometheus import chart_monitors, run_prometheus
from tools.sandbox.demo.report_page import fleet_record, watch_plans, write_page
from tools.sandbox.demo.run import measure
from tools.sandbox.demo.stage import NODE, POOLS, open_stage
from tools.sandbox.demo.traffic import Phase, Traffic
from tools.sandbox.processes import wait_for

VALUES = [
    "--namespace=system",
    "--set=image.tag=dev,replicas=1,watchNamespace=team,dashboards.enabled=true,networkPolicy.enabled=true",
]
PROFILE = """
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: guess, namespace: team}
spec:
  service: minilm
  variant: int8
  pool: c6i-large
  shapes: [{resources: {cpu: "1", memory: 512Mi}, startup: 3s, batches: [{size: 1, p50: 50ms, p99: 80ms}]}]
"""


def restricted_service(stage):
    spec = stage.service["spec"]
    (variant,) = [variant for variant in spec["variants"] if "endpoints" in variant]
    pod = variant["template"]["spec"]
    pod["securityContext"] = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    pod["containers"][0]["securityContext"] = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
    }
    own = {"variants": [variant], "limits": spec["limits"] | {"minReplicas": 1, "maxReplicas": 1}}
    return stage.service | {"metadata": {"name": "minilm", "namespace": "team"}, "spec": spec | own}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with open_stage(tmp_path_factory.mktemp("monitoring"), replace(NODE, boot_seconds=1)) as stage:
        for namespace in ("system", "team"):
            labels = {"pod-security.kubernetes.io/enforce": "restricted"}
            stage.apply(
                {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}
            )
        stage.plane.helm("install", "spillway", CHART, *VALUES, "--wait", "--timeout=2m")
        stage.apply(
            *yaml.safe_load_all(POOLS.read_text()), yaml.safe_load(PROFILE), restricted_service(stage)
        )
        stage.plane.kubectl("wait", "-nteam", "sws/minilm", "--for=condition=Ready", "--timeout=2m")
        yield stage


@pytest.fixture(scope="module")
def monitors(stage):
    return chart_monitors(stage.plane, *VALUES, "--set=podMonitor.labels.release=stack")


@pytest.fixture(scope="module")
def url(stage):
    service = stage.get("-nteam", "service", "minilm")["spec"]
    return f"http://{service['clusterIP']}:{service['ports'][0]['port']}"


@pytest.fixture(scope="module")
def prometheus(stage, monitors, url):
    """Gives a function that asks its API, while requests flow."""
    traffic = Traffic.generate(stage.plane.directory / "trace.csv", [Phase(300, 8)])
    load = ("load", f"--url={url}", "--model=minilm", f"--samples={SAMPLES}", "--objective=500ms")
    with run_prometheus(stage.plane, monitors) as server, Spillway(*load, *traffic.flags):
        yield server.ask


def test_every_panel_finds_data(stage, prometheus):
    boards = stage.get("-nsystem", "configmap", "spillway-dashboards")["data"]
    del boards["spillway-tokens.json"]  # tests/llm has the traffic for it.
    assert_every_panel_finds_data(prometheus, boards.values(), namespace="team", service="minilm")


def test_the_rules_run_on_series_that_exist(prometheus):
    wait_for("a burn rate", lambda: has_data(prometheus, "spillway:error_budget:burn_rate5m"))
    rules = [rule for group in prometheus("rules")["groups"] for rule in group["rules"]]
    assert not [rule["lastError"] for rule in rules if rule["health"] == "err"]
    used = {name for rule in rules for name in re.findall(r"spillway_\w+", rule["query"])}
    # These appear only with the first refusal, or for a language model.
    used -= {
        "spillway_refusals_total",
        "spillway_per_token_seconds_bucket",
        "spillway_objective_per_token_seconds",
    }
    wait_for(f"all of {used}", lambda: used <= set(prometheus("label/__name__/values")))


def test_the_report_page_shows_a_live_run(stage, url, tmp_path):
    with watch_plans(stage.plane, "-nteam", "minilm") as plans:
        run = measure(stage, url, Traffic.generate(tmp_path / "trace.csv", [Phase(3, 5)]), tmp_path)
        wait_for("a plan", lambda: plans)
    service = tmp_path / "service.yaml"
    service.write_text(yaml.safe_dump(restricted_service(stage)))
    fleet = fleet_record(run, plans, stage.cloud.journal, "c6i-large")
    write_page(tmp_path / "page.html", service, tmp_path / "requests.jsonl", fleet)

    page = (tmp_path / "page.html").read_text()
    assert "15 requests over" in page
    assert ">int8 replicas<" in page
    assert ">c6i-large<" in page
    assert "simulat" not in page


def test_each_log_line_is_json_and_a_steady_service_adds_few(stage, prometheus):
    logs = [
        log.read_text() for log in stage.plane.logs.glob("pod-*") if re.search("gateway|spillway", log.name)
    ]
    events = [json.loads(line) for log in logs for line in log.splitlines()]
    assert {"leading", "serving team/minilm"} <= {event["message"] for event in events}
    assert {key for event in events for key in event} == {"time", "level", "message"}
    assert len(events) < 40


def test_the_prometheus_operators_crds_accept_the_monitors(stage, monitors):
    for kind in ("podmonitors", "prometheusrules"):
        stage.plane.kubectl(
            "apply", "--server-side", "-f", shared(f"upstream/crds/monitoring.coreos.com_{kind}.yaml")
        )
    stage.plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    stage.apply(*monitors)
    assert len(stage.get("-nsystem", "podmonitors", "-lrelease=stack")["items"]) == 2


def test_the_gateways_pass_the_restricted_standard_and_have_a_disruption_budget(stage):
    def budget():
        return stage.get("-nteam", "pdb", "minilm-gateway")["status"]

    wait_for("both gateways", lambda: budget()["currentHealthy"] == 2)
    assert budget()["desiredHealthy"] == 1


def test_the_operator_has_no_right_to_make_anything_in_another_namespace(stage):
    operator = "--as=system:serviceaccount:system:spillway-operator"
    for request in ("create deployments", "create rolebindings", "patch pods", "list inferenceservices"):
        assert stage.plane.kubectl("auth", "can-i", operator, *request.split(), check=False).stdout == "no\n"
