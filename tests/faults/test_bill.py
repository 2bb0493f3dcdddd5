"""`spillway cost`, against the bill that the sandbox's cloud keeps for itself."""

import json
import signal
import subprocess
import time

import pytest

from tests.faults.service import HEAVY, SPILLWAY, Service
from tools.sandbox.processes import SPILLWAY as PROGRAM

SANDBOX = "bill"


def ask(service, *words):
    kubeconfig = f"--kubeconfig={service.cluster.plane.kubeconfig}"
    return subprocess.run([PROGRAM, *words, kubeconfig], capture_output=True, text=True, check=True).stdout


def test_the_total_is_the_clouds_own_with_services_coming_and_going_and_the_operator_killed(service):
    cluster = service.cluster
    service.add_endpoint()
    service.limit(1)
    service.start(burst=HEAVY)
    cluster.patch(service.path, {"metadata": {"labels": {"team": "search", "app": "other"}}})

    # This one takes a quarter of each node.
    visitor = Service(cluster, "visitor")
    visitor.add_profile("first", "visitor", resources={"cpu": "500m"}, startup="1s")
    visitor.limit(5)
    visitor.start()
    labels = [pod["metadata"]["labels"] for pod in service.pods().values()]
    assert [(each.get("team"), each.get("app")) for each in labels] == [("search", None)] * 3

    cluster.signal(cluster.leader(), signal.SIGKILL)
    service.scale(3)
    service.settle(replicas=3)
    visitor.close()
    visitor.assert_gone()
    page = cluster.plane.directory / "report.html"
    service.wait_for("a history", lambda: cluster.get(service.path_of("traffichistories")))
    ask(service, "report", service.name, "-n", service.name, f"--output={page}")
    assert "Rows a second" in page.read_text()

    # A service that is deleted takes with it the calls that it has not reported.
    service.load.stop()
    service.spec["variants"][0]["endpoints"] = []
    service.scale(1)
    service.settle(replicas=1)
    service.close()
    service.assert_gone()
    pool = f"/apis/{SPILLWAY}/capacitypools/{service.name}"
    service.wait_for("an empty pool", lambda: cluster.get(pool)["status"]["nodes"] == 0)
    time.sleep(3)

    bill = json.loads(ask(service, "cost", "--by=label:team", "-ojson"))
    real = [each.bill.between(0, time.monotonic()) for each in (service, visitor)]
    total = bill["total"]
    # A busy machine delays what the operator sees, and lengthens the times by which gateways price calls.
    nodes = sum(each.nodes for each in real)
    assert total["nodes"] + total["idle"] == pytest.approx(nodes, rel=0.1)
    assert 0.9 < total["calls"] / sum(each.functions for each in real) < 1.8
    rows = {row["name"]: row for row in bill["rows"]}
    assert rows.keys() == {"search", "(none)", "(idle)"}
    assert rows["search"]["calls"] > 0
    assert rows["(idle)"]["idle"] > 0
