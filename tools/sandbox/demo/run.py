"""Deploys the example, replays traffic, and says what came of it."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tools.sandbox.api import Json
from tools.sandbox.bill import Charges
from tools.sandbox.demo.answers import TOLERANCE, AnswerKey
from tools.sandbox.demo.live_line import follow, p99
from tools.sandbox.demo.profiling import profile
from tools.sandbox.demo.replay import Replay, Reply
from tools.sandbox.demo.stage import MODEL, POOLS, Stage
from tools.sandbox.demo.traffic import Traffic
from tools.sandbox.install import install_spillway
from tools.sandbox.processes import SandboxError

LEAD_IN_SECONDS = 40


@dataclass(frozen=True)
class Run:
    replies: list[Reply]
    began: float  # As time.monotonic() gives it.
    seconds: float
    charges: Charges
    nodes_added: int
    nodes_removed: int
    cold_starts: int

    def summary(self) -> Json:
        count = len(self.replies)
        answered = [reply for reply in self.replies if not reply.failed]
        return {
            "requests": count,
            "seconds": self.seconds,
            "inTime": sum(reply.in_time for reply in self.replies) / count,
            "spilled": sum(reply.spilled for reply in self.replies) / count,
            "failed": count - len(answered),
            "p99Seconds": p99(self.replies),
            "variants": dict(Counter(reply.variant for reply in answered)),
            "wrongAnswers": sum(reply.wrong for reply in answered),
            "tolerance": TOLERANCE,
            "nodesAdded": self.nodes_added,
            "nodesRemoved": self.nodes_removed,
            "coldStarts": self.cold_starts,
            "bill": self.charges.total,
            "nodeBill": self.charges.nodes,
            "functionBill": self.charges.functions,
        }


def deploy(stage: Stage, folder: Path) -> list[Json]:
    """Takes the steps that a user would, and returns the profiles."""
    print("Installing the chart with helm")
    install_spillway(stage.plane)
    print("Profiling the model, which takes about a minute")
    profiles = profile(stage, folder)
    print("Applying the example with kubectl")
    stage.plane.kubectl("apply", "-f", POOLS, "-f", folder / "profiles.yaml", "-f", folder / "service.yaml")
    return profiles


def measure(stage: Stage, url: str, traffic: Traffic, folder: Path) -> Run:
    """A trace is an excerpt from a running service, so its opening is first played once, uncounted."""
    key = AnswerKey(MODEL)
    print(
        f"Lead-in, not counted: the first {LEAD_IN_SECONDS} s, to bring the service from nothing to running"
    )
    opening = (f"--duration={LEAD_IN_SECONDS}s", "--seed=2")
    with Replay(url, traffic, key, folder / "lead-in.jsonl", *opening) as replay:
        follow(stage, replay)
        replay.finish()

    print("Replay")
    with Replay(url, traffic, key, folder / "requests.jsonl", "--seed=1") as replay:
        follow(stage, replay)
        ended = time.monotonic()
        replies = replay.finish()
    if not replies:
        raise SandboxError(f"{traffic.trace} gave no requests at scale {traffic.scale:g}")

    journal = stage.cloud.journal
    return Run(
        replies,
        began=replay.began,
        seconds=ended - replay.began,
        charges=stage.cloud.bill.between(replay.began, ended),
        nodes_added=len(journal.entries("NodeOrdered", since=replay.began)),
        nodes_removed=len(journal.entries("NodeRemoved", since=replay.began)),
        cold_starts=sum(call.detail["cold"] for call in journal.entries("Called", since=replay.began)),
    )
