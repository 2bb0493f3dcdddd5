"""A service that has been given its history, under the real clock."""

import os
import signal
import time
from datetime import UTC, datetime

from tests.cli.support import run
from tests.faults.service import LIGHT
from tools.sandbox.objects import condition

SANDBOX = "fourth"
PERIOD = 300
SURGE = 14  # Requests a second, for a minute. It takes three replicas.


def spillway(service, *arguments):
    environment = os.environ | {"KUBECONFIG": str(service.cluster.plane.kubeconfig)}
    return run(*arguments, service.name, "-n", service.name, env=environment).stdout


def import_surges(service, due):
    """Two hours in which a surge has come every PERIOD, in step with `due`."""
    now = int(time.time()) // 60 * 60
    rows = [
        f"{datetime.fromtimestamp(start, UTC).isoformat()},"
        f"{60 * (LIGHT if (due - start) % PERIOD else SURGE)}\n"
        for start in range(now - 7200, now, 60)
    ]
    trace = service.cluster.plane.directory / "history.csv"
    trace.write_text("time,requests\n" + "".join(rows))
    spillway(service, "history", "import", "--trace", trace, "--replace")


def is_import_read(service):
    return (
        "spillway.dev/imported"
        not in service.cluster.get(service.path_of("traffichistories"))["metadata"]["labels"]
    )


def test_a_new_operator_has_replicas_ready_for_a_surge_that_recurs(service):
    service.limit(1, 4)
    service.start()
    due = (int(time.time()) + 105) // 60 * 60
    import_surges(service, due)
    service.wait_for("the import to be read", lambda: is_import_read(service))

    leader = service.cluster.leader()
    service.cluster.signal(leader, signal.SIGTERM)
    service.cluster.delete(f"/api/v1/namespaces/spillway-system/pods/{leader}")
    service.wait_for("a new leader", lambda: service.cluster.leader() != leader)
    time.sleep(max(0, due - 25 - time.time()))
    assert len(service.pods("replica")) == 1

    service.wait_for("three replicas", lambda: len(service.serving("replica")) >= 3)
    assert any("recurs every 5m" in note for note in service.events("ScaledUp"))
    print(f"Ready {due - time.time():.1f} s before the surge")
    time.sleep(max(0, due - time.time()))
    surge = service.add_load(service.url, SURGE - LIGHT)
    surge.wait_for("the surge's answers", count=100)

    assert surge.failures() == []
    assert condition(service.object(), "MeetingSLO")["status"] == "True"
    assert "A surge that recurs every 5m may be due." in spillway(service, "explain")
