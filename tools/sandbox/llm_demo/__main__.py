"""Installs Spillway in the sandbox, and serves a real language model through a surge."""

import random
import shutil
import sys
import time
from pathlib import Path

import yaml

from tools.sandbox.demo.command import Spillway
from tools.sandbox.install import install_spillway
from tools.sandbox.llm_demo.chats import send
from tools.sandbox.llm_demo.judge import Judge, install_judge
from tools.sandbox.llm_demo.stage import Stage, open_stage
from tools.sandbox.processes import ROOT, SandboxError

# Each phase's name, its seconds, and its rate as a multiple of what a replica does in whole batches. The
# surge is more than a replica can do, so it needs the API too.
PHASES = (("Calm", 40, 0.25), ("Surge", 60, 1.2), ("Calm", 40, 0.25))
SLOTS = 4
# The part of the chats that inference-perf sends. The `openai` client sends the rest.
JUDGED = 0.75


def profile(stage: Stage, folder: Path) -> tuple[Path, float]:
    """Measures a server like the replicas. Returns its ModelProfile's file, and its most chats a second."""
    service, output = folder / "service.yaml", folder / "profile.yaml"
    service.write_text(yaml.safe_dump_all([*stage.pools, stage.service], sort_keys=False))
    url = stage.start_like_replica("profiled")
    flags = (f"--url={url}", "--pool=one-core", "--startup=5s", f"--output={output}")
    with Spillway("profile", "-f", service, *flags) as profiler:
        print(profiler.result())
    began = time.monotonic()
    rate = len(send(url, [0] * 2 * SLOTS)) / (time.monotonic() - began)
    stage.plane.kubectl("delete", "pod", "profiled", "--wait=false")
    return output, rate


def play(stage: Stage, folder: Path, name: str, seconds: int, rate: float) -> list[str]:
    """Sends a phase's chats from both clients, and prints what they saw. Returns what failed."""
    url, slo = stage.service_url("chat"), stage.service["spec"]["slo"]
    own_rate = (1 - JUDGED) * rate
    spilled = stage.spilled()
    with Judge(folder, url, slo, JUDGED * rate, seconds) as judge:
        judge.wait_for_start()
        chats = send(url, [random.uniform(0, 2 / own_rate) for _ in range(round(own_rate * seconds))])
        verdict = judge.verdict()
    failures = [chat.failure for chat in chats if chat.failure]
    print(
        f"{name:6} inference-perf: {verdict.in_time} of {verdict.chats} chats in time, "
        f"{verdict.failed} failed; p{slo['percentile']:g} {verdict.first_token:.2f} s to the first token "
        f"and {1000 * verdict.per_token:.0f} ms for each later one\n"
        f"{'':6} openai client:  {len(chats)} chats, {len(failures)} failed; "
        f"{sum(chat.tokens for chat in chats):,} tokens written\n"
        f"{'':6} hosted API:     {stage.spilled() - spilled} of all {verdict.chats + len(chats)} chats",
        flush=True,
    )
    return failures + [f"see inference-perf's reports in {folder}"] * verdict.failed


def demo(folder: Path) -> list[str]:
    """Returns what failed."""
    shutil.rmtree(folder, ignore_errors=True)
    print("Fetching the model and inference-perf, and starting Kubernetes and the stand-in cloud")
    install_judge()
    with open_stage(folder) as stage:
        print(f"To look around: export KUBECONFIG={stage.plane.kubeconfig}")
        install_spillway(stage.plane)
        print("Profiling the model, which takes a few minutes")
        profile_file, capacity = profile(stage, folder)
        stage.plane.kubectl("apply", "-f", folder / "service.yaml", "-f", profile_file)
        stage.cloud.wait_for("a replica", lambda: stage.cloud.serving_pods({"spillway.dev/role": "replica"}))

        failures = []
        for number, (name, seconds, load) in enumerate(PHASES, 1):
            failures += play(stage, folder / f"phase-{number}", name, seconds, load * capacity)
        with Spillway("explain", "chat", f"--kubeconfig={stage.plane.kubeconfig}") as explanation:
            print(explanation.result())
        return failures


def main() -> None:
    try:
        failures = demo(ROOT / "build" / "demo-llm")
    except SandboxError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        print("\nStopped; nothing is left running.", file=sys.stderr)
        sys.exit(130)
    if failures:
        sys.exit(f"demo: {len(failures)} chats failed: {failures[0]}")


if __name__ == "__main__":
    main()
