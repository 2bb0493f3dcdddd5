"""One line that follows a replay, from the client's log and the cloud's own records."""

import sys
import time
from collections.abc import Sequence

import numpy as np

from tools.sandbox.demo.replay import Replay, Reply
from tools.sandbox.demo.stage import REPLICAS, Stage

WINDOW_SECONDS = 10


def p99(replies: Sequence[Reply]) -> float:
    return float(np.percentile([reply.latency for reply in replies], 99, method="inverted_cdf"))


def follow(stage: Stage, replay: Replay) -> None:
    """Returns when the replay ends. A terminal gets the line afresh each second; all keep one in ten."""
    seconds = 0
    while replay.running:
        seconds += 1
        time.sleep(max(0, replay.began + seconds - time.monotonic()))
        stage.cloud.check()
        if seconds % WINDOW_SECONDS == 0:
            print(_line(stage, replay), flush=True)
        elif sys.stdout.isatty():
            print(_line(stage, replay), end="\r", flush=True)
    print()


def _line(stage: Stage, replay: Replay) -> str:
    now = time.monotonic()
    elapsed = now - replay.began
    window = min(elapsed, WINDOW_SECONDS)
    recent = [reply for reply in replay.replies() if reply.due + reply.latency >= elapsed - window]
    latency = f"{1000 * p99(recent):.0f}" if recent else "-"
    spill = sum(reply.spilled for reply in recent) / max(len(recent), 1)
    per_hour = stage.cloud.bill.between(now - window, now).total * 3600 / window
    return (
        f"{int(elapsed) // 60:3}:{int(elapsed) % 60:02}  {len(recent) / window:5.1f} req/s  "
        f"p99 {latency:>5} ms  replicas {len(stage.cloud.serving_pods(REPLICAS)):2}  "
        f"nodes {len(stage.machines.machines())}  spill {spill:4.0%}  ${per_hour:.3f}/h"
    )
