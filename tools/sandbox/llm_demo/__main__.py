"""Installs Spillway in the sandbox, and serves a real language model through a surge."""

import random
import shutil
import sys
import time
from pathlib import Path

import durationpy
import yaml

from tools.sandbox.demo.command import Spillway
from tools.sandbox.install import install_spillway
from tools.sandbox.llm_demo.chats import Chat, send
from tools.sandbox.llm_demo.stage import Stage, open_stage
from tools.sandbox.processes import ROOT, SandboxError

# Each phase's name, its seconds, and its rate as a multiple of what a replica does in whole batches. Chats
# that come at random get about two thirds of that, so the surge needs the API too.
PHASES = (("Calm", 40, 0.25), ("Surge", 60, 0.9), ("Calm", 40, 0.25))
SLOTS = 4


def profile(stage: Stage, folder: Path) -> tuple[Path, float]:
    """Measures a server like the replicas. Returns its ModelProfile's file, and its most chats a second."""
    service, output = folder / "service.yaml", folder / "profile.yaml"
    service.write_text(yaml.safe_dump_all([*stage.pools, stage.service], sort_keys=False))
    pod = stage.service["spec"]["variants"][0]["template"]["spec"]
    probe = {"readinessProbe": {"httpGet": {"path": "/health", "port": 8080}, "periodSeconds": 1}}
    stage.start_server("profiled", {"containers": [pod["containers"][0] | probe]})
    url = stage.wait_for_server("profiled")
    flags = (f"--url={url}", "--pool=one-core", "--startup=5s", f"--output={output}")
    with Spillway("profile", "-f", service, *flags) as profiler:
        print(profiler.result())
    began = time.monotonic()
    rate = len(send(url, [0] * 2 * SLOTS)) / (time.monotonic() - began)
    stage.plane.kubectl("delete", "pod", "profiled", "--wait=false")
    return output, rate


def describe(name: str, chats: list[Chat], slo: dict[str, str]) -> str:
    first, later = (durationpy.from_str(slo[key]).total_seconds() for key in ("firstToken", "perToken"))
    answered = [chat for chat in chats if not chat.failure]
    in_time = sum(chat.first_token <= first and chat.per_token <= later for chat in answered)
    spilled = sum(chat.spilled for chat in chats)
    return (
        f"{name:6} {len(chats)} chats: {in_time} in time, {spilled} from the API, "
        f"{len(chats) - len(answered)} failed; {sum(chat.tokens for chat in chats):,} tokens written"
    )


def demo(folder: Path) -> list[Chat]:
    shutil.rmtree(folder, ignore_errors=True)
    print("Fetching the model, and starting Kubernetes and the stand-in cloud")
    with open_stage(folder) as stage:
        print(f"To look around: export KUBECONFIG={stage.plane.kubeconfig}")
        install_spillway(stage.plane)
        print("Profiling the model, which takes a few minutes")
        profile_file, capacity = profile(stage, folder)
        stage.plane.kubectl("apply", "-f", folder / "service.yaml", "-f", profile_file)
        url = stage.service_url("chat")
        stage.cloud.wait_for("a replica", lambda: stage.cloud.serving_pods({"spillway.dev/role": "replica"}))

        everything = []
        for name, seconds, load in PHASES:
            rate = load * capacity
            chats = send(url, [random.uniform(0, 2 / rate) for _ in range(round(rate * seconds))])
            print(describe(name, chats, stage.service["spec"]["slo"]), flush=True)
            everything += chats
        with Spillway("explain", "chat", f"--kubeconfig={stage.plane.kubeconfig}") as explanation:
            print(explanation.result())
        return everything


def main() -> None:
    try:
        chats = demo(ROOT / "build" / "demo-llm")
    except SandboxError as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        print("\nStopped; nothing is left running.", file=sys.stderr)
        sys.exit(130)
    if failures := [chat.failure for chat in chats if chat.failure]:
        sys.exit(f"demo: {len(failures)} chats failed: {failures[0]}")


if __name__ == "__main__":
    main()
