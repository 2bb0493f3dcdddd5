"""Replays traffic with `spillway load`, and keeps what the client saw."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from examples.minilm.model import SAMPLES
from examples.minilm.server import MODEL_NAME
from tools.sandbox.demo.answers import TOLERANCE, AnswerKey
from tools.sandbox.demo.command import Spillway
from tools.sandbox.demo.stage import OBJECTIVE_SECONDS
from tools.sandbox.demo.traffic import Traffic


@dataclass(frozen=True)
class Reply:
    due: float  # Seconds into the replay.
    latency: float
    status: int
    variant: str
    tier: str
    error: float  # How far the answer is from the right one.

    @property
    def failed(self) -> bool:
        return self.status != 200

    @property
    def in_time(self) -> bool:
        return not self.failed and self.latency <= OBJECTIVE_SECONDS

    @property
    def spilled(self) -> bool:
        return self.tier == "serverless"

    @property
    def wrong(self) -> bool:
        return not self.failed and self.error > TOLERANCE


class Replay:
    """A context manager. The load starts at once, and leaving ends it."""

    def __init__(self, url: str, traffic: Traffic, key: AnswerKey, log: Path, *flags: str) -> None:
        self._key = key
        self._replies: list[Reply] = []
        self._partial = b""
        log.write_bytes(b"")
        self._log = log.open("rb")
        self.began = time.monotonic()
        self._load = Spillway(
            *("load", f"--url={url}", f"--model={MODEL_NAME}", f"--samples={SAMPLES}", *traffic.flags),
            *(f"--objective={OBJECTIVE_SECONDS}s", f"--log={log}", "--log-answers", "-o", "json", *flags),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._load.__exit__()
        self._log.close()

    def stop(self) -> None:
        self._load.stop()

    @property
    def running(self) -> bool:
        return self._load.running

    def replies(self) -> list[Reply]:
        """Those so far, in the order that they came."""
        *lines, self._partial = (self._partial + self._log.read()).split(b"\n")
        self._replies.extend(map(self._read, lines))
        return self._replies

    def finish(self) -> list[Reply]:
        """Waits for the end of the trace, and returns every reply."""
        self._load.result()
        return self.replies()

    def _read(self, line: bytes) -> Reply:
        seen = json.loads(line)
        variant, tier = seen.get("variant", ""), seen.get("tier", "")
        error = self._key.error(variant, seen["sample"], seen.get("answer"))
        return Reply(seen["due"], seen["latency"], seen["status"], variant, tier, error)
