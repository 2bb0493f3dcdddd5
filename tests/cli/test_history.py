"""`spillway history`, against a real API server with no operator."""

import csv
import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.cli.support import ROOT, refusal, run, run_json

EXAMPLE = ROOT / "examples/simulate/service.yaml"


@pytest.fixture(scope="module")
def plane(plane_with_crds):
    plane_with_crds.kubectl("apply", "-f", EXAMPLE)
    return plane_with_crds


@pytest.fixture
def name(plane, folder, monkeypatch):
    """That of a service with no history."""
    monkeypatch.setenv("KUBECONFIG", str(plane.kubeconfig))
    plane.kubectl("delete", "traffichistories", "--all")
    return json.loads(plane.kubectl("get", "sws", "-ojson").stdout)["items"][0]["metadata"]["name"]


def write(counts, ending=0, step=60):
    """A trace that ends `ending` seconds from this minute. A count of None has no row."""
    start = int(time.time()) // 60 * 60 + ending - step * len(counts)
    rows = {
        f"{datetime.fromtimestamp(start + step * i, UTC):%FT%TZ}": count for i, count in enumerate(counts)
    }
    rows = {moment: count for moment, count in rows.items() if count is not None}
    Path("trace.csv").write_text(
        "time,requests\n" + "".join(f"{moment},{count}\n" for moment, count in rows.items())
    )
    return rows


def exported(name):
    Path("out.csv").write_text(run("history", "export", name).stdout)
    return {
        row["time"]: int(row["requests"]) for row in csv.DictReader(Path("out.csv").read_text().splitlines())
    }


def test_a_trace_comes_back_with_its_silences_and_its_gaps(name):
    rows = write([600, 0, 0, 7, None, None, 1200, 60, 60])
    assert "Imported 7 minutes" in run("history", "import", name, "--trace=trace.csv").stdout
    assert exported(name) == rows
    assert run_json("simulate", "-f", EXAMPLE, "--trace=out.csv")["requests"] == sum(rows.values())


def test_traffic_that_is_there_stays_unless_it_is_to_be_replaced(name):
    write([5, 0, 5], ending=-600)
    run("history", "import", name, "--trace=trace.csv")
    assert "Kept 2 minutes" in run("history", "import", name, "--trace=trace.csv", "--scale=2").stdout
    assert list(exported(name).values()) == [5, 0, 5]
    run("history", "import", name, "--trace=trace.csv", "--scale=2", "--replace")
    assert list(exported(name).values()) == [10, 0, 10]


def test_of_a_month_the_last_fifteen_days_are_stored_within_the_bound(name, plane):
    write([1e7] * 30 * 288, step=300)
    run("history", "import", name, "--trace=trace.csv")
    assert len(exported(name)) in {15 * 1440, 15 * 1440 - 1}
    stored = plane.kubectl("get", "traffichistory", name, "-ojson").stdout
    assert len(stored) < 120_000
    assert json.loads(stored)["metadata"]["ownerReferences"][0]["name"] == name


def test_a_trace_that_has_no_place_on_the_clock_is_refused_with_the_remedy(name):
    assert "no history yet" in refusal("history", "export", name)
    for ending, cause in ((-20 * 86_400, "last fifteen days"), (7200, "still to come")):
        write([1, 2, 3], ending=ending)
        assert cause in refusal("history", "import", name, "--trace=trace.csv")
    Path("trace.csv").write_text("seconds,requests\n0,60\n60,120\n")
    assert "--ends-now" in refusal("history", "import", name, "--trace=trace.csv")
    run("history", "import", name, "--trace=trace.csv", "--ends-now")
    assert list(exported(name).values()) == [60, 120]
    assert "nobody" in refusal("history", "import", "nobody", "--trace=trace.csv")


def test_a_damaged_history_is_named_and_not_overwritten(name, plane):
    write([1, 2, 3])
    run("history", "import", name, "--trace=trace.csv")
    plane.kubectl("patch", "traffichistory", name, "--type=merge", '-p={"spec": {"minutes": "AAAA"}}')
    assert "spec.minutes" in refusal("history", "import", name, "--trace=trace.csv")
