import csv
import math
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.support import ROOT, refusal, run, run_json, start

EXAMPLE = ROOT / "examples/simulate/service.yaml"
TRACE = ROOT / "examples/simulate/surges.csv"
SURGE = ("simulate", "-f", EXAMPLE, "--trace", TRACE, "--from=25m", "--duration=20m")


def edited(name, old, new):
    text = EXAMPLE.read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))
    return name


def rows(name):
    with Path(name).open() as file:
        return list(csv.DictReader(file))


def test_the_bill_and_the_latencies_follow_from_the_events(folder):
    priced = edited("priced.yaml", "  serverless:", "  pricePerGBTransferred: 0.01\n  serverless:")
    result = run_json(*SURGE, "-f", priced, "--request-size=100k", "--events=events")

    lives = [max(60, float(node["released"]) - float(node["ordered"])) for node in rows("events/nodes.csv")]
    assert sum(lives) * 0.17 / 3600 == pytest.approx(result["cost"]["nodes"])
    batches = rows("events/batches.csv")
    calls = [batch for batch in batches if batch["tier"] == "serverless"]
    seconds = sum(math.ceil(1000 * float(call["billed"])) / 1000 for call in calls)
    bill = seconds * 3538 / 1024 * 0.0000166667 + len(calls) * 0.2e-6
    assert bill == pytest.approx(result["cost"]["serverless"], rel=1e-4)
    assert len(calls) * 100e3 * 0.01 / 1e9 == pytest.approx(result["cost"]["transfer"])

    requests = rows("events/requests.csv")
    assert len(requests) == result["requests"] == sum(int(batch["rows"]) for batch in batches)
    assert all(request["finished"] == batches[int(request["batch"])]["done"] for request in requests)
    latencies = sorted(float(request["finished"]) - float(request["arrived"]) for request in requests)
    assert sum(latency <= 0.4 for latency in latencies) / len(latencies) == pytest.approx(result["inTime"])
    assert latencies[len(latencies) * 99 // 100] == pytest.approx(result["p99Seconds"], rel=0.011)


def test_compare_tunes_every_baseline_and_the_report_stands_alone(folder):
    result = run_json(*SURGE[:-1], "--duration=30m", "--compare", "--report=report.html")
    others = result["compared"]
    assert set(others) == {"hindsight", "fixed-spill", "peak-spill", "serverless", "kpa", "hpa", "static"}
    assert result["keepsObjective"] and others["hpa"]["keepsObjective"]
    assert result["cost"]["total"] < others["hpa"]["cost"]["total"]

    page = Path("report.html").read_text()
    assert not re.search(r"<script|<link|<img|href=|src=", page)
    charts = [ElementTree.fromstring(chart) for chart in re.findall(r"<svg.*?</svg>", page, re.DOTALL)]
    assert len(charts) == 7


def test_services_can_have_traces_of_their_own(folder):
    second = edited("second.yaml", "rerank", "second")
    Path("quiet.csv").write_text("seconds,requests\n" + "".join(f"{60 * m},7\n" for m in range(60)))
    result = run_json(*SURGE, "-f", second, "--trace-for", "second", "quiet.csv")
    assert [service["name"] for service in result["services"]] == ["rerank", "second"]
    assert result["services"][1]["requests"] == 140
    assert "no InferenceService third" in refusal(*SURGE, "--trace-for", "third", "quiet.csv")


def test_a_baseline_that_needs_an_endpoint_is_left_out_with_the_reason(folder):
    Path("nodes.yaml").write_text(re.sub(r"    endpoints:\n.*\n", "", EXAMPLE.read_text()))
    assert (
        "Not compared with serverless: rerank has no endpoint"
        in run(*SURGE, "-f", "nodes.yaml", "--compare").stdout
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("percentile:", "percentle:", "percentle"),
        ("pools: [c6i-xlarge]", "pools: [c7i]", "CapacityPool c7i does not exist"),
        ("variant: int8", "variant: fp16", "int8 has no profile"),
    ],
)
def test_bad_resources_are_refused_with_the_cause(folder, old, new, cause):
    assert cause in refusal("simulate", "-f", edited("bad.yaml", old, new), "--trace", TRACE)


def test_an_unwritable_report_is_refused_before_the_run(folder):
    done = run(*SURGE, "--report=absent/report.html", status=1)
    assert "absent" in done.stderr and not done.stdout


def test_memory_does_not_grow_with_the_trace(folder):
    def peak_kib(hours):
        Path("flat.csv").write_text(
            "seconds,requests\n" + "".join(f"{60 * m},1800\n" for m in range(60 * hours))
        )
        _, status, usage = os.wait4(start("simulate", "-f", EXAMPLE, "--trace=flat.csv").pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak_kib(20) < peak_kib(2) + 2048


def test_a_schedule_needs_to_know_when_the_trace_begins(folder):
    entry = '  schedule: [{start: "09:10", duration: 5m, timeZone: Asia/Kolkata, minReplicas: 30}]\n'
    scheduled = (
        "simulate",
        "-f",
        edited("scheduled.yaml", "  variants:\n", entry + "  variants:\n"),
        "--trace",
        TRACE,
        "--duration=20m",
    )
    assert "--start" in refusal(*scheduled)
    during, before = (run_json(*scheduled, f"--start=2027-03-01T{hour}:00:00+05:30") for hour in ("09", "08"))
    assert during["cost"]["nodes"] > 1.5 * before["cost"]["nodes"]


def test_a_history_is_neither_served_nor_billed(folder):
    plain, taught = run_json(*SURGE), run_json(*SURGE, "--history", TRACE)
    assert (taught["requests"], taught["seconds"]) == (plain["requests"], plain["seconds"])
    assert "missing.csv" in refusal(*SURGE, "--history=missing.csv")
