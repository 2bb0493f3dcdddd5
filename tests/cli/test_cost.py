"""`spillway cost` and `spillway report NAME`, against a real API server with no operator."""

import csv
import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.cli.support import refusal, run, run_json

DAY = 86_400
MIDNIGHT = int(time.time()) // DAY * DAY
YESTERDAY = MIDNIGHT - DAY
# A replica takes 100 requests a second and half of a node, so it costs 50 cents an hour.
SERVICE = """
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: small}
spec: {nodes: {selector: {size: small}, allocatable: {cpu: "2", memory: 4Gi}, pricePerHour: 1}}
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: embed}
spec:
  slo: {latency: 1s}
  variants:
  - name: only
    pools: [small]
    template: {spec: {containers: [{name: server, image: toy, ports: [{containerPort: 80}]}]}}
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: embed}
spec:
  service: embed
  variant: only
  pool: small
  shapes: [{resources: {cpu: "1"}, concurrency: 1, startup: 1s, batches: [{size: 1, p50: 10ms, p99: 10ms}]}]
"""


def record(name, start, seconds, *services, idle=0):
    labels = {"spillway.dev/day": str(start // DAY), "spillway.dev/span": "day" if seconds == DAY else "hour"}
    return {
        "apiVersion": "spillway.dev/v1alpha1",
        "kind": "CostRecord",
        "metadata": {"name": name, "labels": labels},
        "spec": {
            "version": 1,
            "from": start,
            "until": start + seconds,
            "services": [{"seconds": seconds} | each for each in services],
            "idle": [{"pool": "small", "nodes": idle}],
        },
    }


EMBED = {"namespace": "default", "name": "embed", "labels": {"team": "search"}}
GONE = {"namespace": "chat", "name": "gone", "labels": {"team": "=1+1"}}
RECORDS = [
    record("yesterday", YESTERDAY, 3600, EMBED | {"nodes": 1, "calls": 0.25}, GONE | {"tokens": 4}, idle=0.5),
    record("earlier", MIDNIGHT - 4 * DAY, DAY, GONE | {"tokens": 100, "gateways": 2}),
    record("left-over-hour", MIDNIGHT - 4 * DAY, 3600, GONE | {"tokens": 7}),
    record("long-ago", MIDNIGHT - 30 * DAY, DAY, {"namespace": "chat", "name": "old", "profiling": 3}),
]


@pytest.fixture(scope="module")
def plane(plane_with_crds):
    plane_with_crds.kubectl("apply", "-f-", stdin=SERVICE)
    plane_with_crds.kubectl("create", "-f-", stdin="".join(map(json.dumps, RECORDS)))
    return plane_with_crds


@pytest.fixture(autouse=True)
def with_history(plane, no_cluster, folder, monkeypatch):
    """`embed` had 250 requests a second in yesterday's first hour."""
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))
    rows = (f"{datetime.fromtimestamp(YESTERDAY + 60 * i, UTC):%FT%TZ},15000\n" for i in range(60))
    Path("trace.csv").write_text("time,requests\n" + "".join(rows))
    run("history", "import", "embed", "--trace=trace.csv")


def totals(*flags):
    return {row["name"]: row["total"] for row in run_json("cost", *flags)["rows"]}


def test_each_grouping_has_the_whole_bill_once():
    assert totals() == {"chat/gone": 106, "default/embed": 1.25, "(idle)": 0.5}
    assert totals("--by=namespace", "--since=60d") == {"chat": 109, "default": 1.25, "(idle)": 0.5}
    assert totals("--by=label:team", "--since=60d", "--until=2d") == {"=1+1": 102, "(none)": 3, "(idle)": 0}
    assert run("cost").stdout.splitlines()[6].split()[0] == "Total"


def test_the_saving_is_against_the_stated_hpa_on_the_same_traffic():
    def embed(*flags):
        (row,) = (row for row in run_json("cost", *flags)["rows"] if row["name"] == "default/embed")
        return row["hpa"], row["saving"]

    assert embed() == pytest.approx((2, 0.75))
    assert embed("--hpa-target=0.45") == pytest.approx((3, 1.75))
    assert embed("--hpa-min-replicas=10") == pytest.approx((5, 3.75))
    # A service that is gone has no history, so nothing is claimed for it.
    assert run_json("cost")["rows"][0]["saving"] is None


def test_a_label_is_no_formula_in_a_spreadsheet():
    rows = list(csv.DictReader(run("cost", "--by=label:team", "-ocsv").stdout.splitlines()))
    assert [(row["team"], float(row["total"])) for row in rows] == [
        ("'=1+1", 106),
        ("search", 1.25),
        ("(idle)", 0.5),
    ]


def test_mistakes_are_named():
    assert "label:KEY" in run("cost", "--by=team", status=None).stderr
    assert "7d" in run("cost", "--since=last week", status=None).stderr
    assert "no cost is on record" in refusal("cost", "--since=400d", "--until=300d")
    assert "nobody" in refusal("report", "nobody", "--output=page.html")


def test_the_page_of_a_live_service_comes_from_its_history():
    run("report", "embed", "--output=page.html")
    page = Path("page.html").read_text()
    assert "embed in default" in page
    assert "HPA at 70%" in page
