"""Installs Spillway in the sandbox, serves a real model through a trace, and shows the bill."""

import argparse
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from examples.minilm.server import MODEL_NAME
from tools.sandbox.api import Json
from tools.sandbox.demo.peak_fleet import peak_fleet
from tools.sandbox.demo.prometheus import chart_monitors, run_prometheus
from tools.sandbox.demo.report_page import fleet_record, watch_plans, write_page
from tools.sandbox.demo.run import Run, deploy, measure
from tools.sandbox.demo.stage import NODE, OBJECTIVE_SECONDS, OBJECTIVE_SHARE, open_stage
from tools.sandbox.demo.traffic import CALM_SURGE_CALM, Traffic
from tools.sandbox.processes import ROOT, SandboxError

SUMMARY = "summary.json"
PAGE = "report.html"
PAGE_NOTE = (
    "This ran in the sandbox, whose nodes and functions are stand-ins. The peak-sized fleet is computed."
)
REPORT = """\
Requests     {requests:,} in {seconds:.0f} s; {failed} failed
In time      {inTime:.2%} within {objective:.0f} ms at the client; p99 {p99:.0f} ms
Answers      {answers}; {wrongAnswers} differ from their variant's own by more than {tolerance}
Spilled      {spilled:.1%} to functions, with {coldStarts} cold starts
Nodes        {nodesAdded} added, {nodesRemoved} removed
Bill         ${bill:.5f} (nodes ${nodeBill:.5f}, functions ${functionBill:.5f})
Peak fleet   ${peakBill:.5f} ({peakNodes} nodes throughout, the fewest that keep the objective)
Spillway cost {ratio:.0%} of that. These are the sandbox's figures: see docs/sandbox.md."""


def demo(traffic: Traffic, output: Path) -> Json:
    requests, seconds = traffic.check()
    print(f"Trace: {requests:,.0f} requests in {seconds / 60:.1f} minutes")
    work = output / "run"
    shutil.rmtree(work, ignore_errors=True)
    for result in (SUMMARY, PAGE):
        (output / result).unlink(missing_ok=True)

    print("Fetching the model, and starting Kubernetes and the stand-in cloud")
    with (
        open_stage(work) as stage,
        run_prometheus(stage.plane, chart_monitors(stage.plane, "--namespace=spillway-system")) as prometheus,
    ):
        print(f"To look around: export KUBECONFIG={stage.plane.kubeconfig}")
        print(f"Prometheus, while the demo runs: {prometheus.url}")
        profiles = deploy(stage, work)
        with watch_plans(stage.plane, MODEL_NAME) as plans:
            run = measure(stage, stage.service_url(MODEL_NAME), traffic, work)
        print(stage.plane.kubectl("get", "sws").stdout)

    summary = run.summary() | compare_with_peak(run, profiles)
    peak = {
        "policy": "peak-sized fleet",
        "setting": f"{summary['peakNodes']} nodes",
        "keepsObjective": True,
        "cost": {"nodes": summary["peakBill"]},
    }
    fleet = fleet_record(run, plans, stage.cloud.journal, NODE.name) | {"compared": [peak], "note": PAGE_NOTE}
    write_page(output / PAGE, work / "service.yaml", work / "requests.jsonl", fleet)
    return summary


def compare_with_peak(run: Run, profiles: Sequence[Json]) -> Json:
    arrivals = [reply.due for reply in run.replies]
    fleet = peak_fleet(arrivals, profiles, NODE, OBJECTIVE_SECONDS, OBJECTIVE_SHARE)
    if fleet is None:
        raise SandboxError("no profiled shape answers within the objective; is this machine overloaded?")
    return {"peakNodes": fleet.nodes, "peakBill": fleet.nodes * NODE.price.per_hour * run.seconds / 3600}


def report(summary: Json) -> str:
    return REPORT.format(
        **summary,
        objective=1000 * OBJECTIVE_SECONDS,
        p99=1000 * summary["p99Seconds"],
        answers=", ".join(f"{count:,} {variant}" for variant, count in summary["variants"].items()),
        ratio=summary["bill"] / summary["peakBill"],
    )


def main(output: Path = ROOT / "build" / "demo") -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.sandbox.demo", description=__doc__)
    parser.add_argument("--trace", type=Path, help="default: five minutes of calm, surge, calm")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the traffic")
    flags = parser.parse_args()
    output.mkdir(parents=True, exist_ok=True)
    trace = flags.trace or Traffic.generate(output / "calm-surge-calm.csv", CALM_SURGE_CALM).trace
    try:
        summary = demo(Traffic(trace, flags.scale), output)
    except SandboxError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        print("\nStopped; nothing is left running.", file=sys.stderr)
        sys.exit(130)
    (output / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
    print(report(summary))
    print(f"The run in charts: {output / PAGE}")
    if summary["wrongAnswers"]:
        sys.exit("demo: some answers were wrong")


if __name__ == "__main__":
    main()
