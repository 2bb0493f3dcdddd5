"""inference-perf, which shares no code with Spillway, sends chats and judges them against the objective."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import durationpy
import yaml

from tools.sandbox.gateways import own_environment
from tools.sandbox.processes import SandboxError, kill, spawn, wait_for

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
NO_TELEMETRY = {"HF_HUB_DISABLE_TELEMETRY": "1", "OTEL_TRACES_ENABLED": "false"}


@dataclass(frozen=True)
class Verdict:
    """The times are in seconds, at the objective's percentile."""

    chats: int
    in_time: int
    failed: int
    first_token: float
    per_token: float


def install_judge() -> Path:
    return own_environment("inference-perf", Path(__file__).with_name("requirements.txt")) / "inference-perf"


class Judge:
    """One run of `rate` chats a second at random times, as a context manager that kills it on leaving.

    Its settings, log and reports go in `folder`, which must be new.
    """

    def __init__(self, folder: Path, url: str, slo: Mapping[str, str], rate: float, seconds: int) -> None:
        first, later = (durationpy.from_str(slo[key]).total_seconds() for key in ("firstToken", "perToken"))
        self._folder = folder
        self._log = folder / "log"
        self._percentile = float(slo["percentile"])
        stage = {"rate": rate, "duration": seconds}
        settings = {
            "server": {"type": "vllm", "base_url": url, "model_name": "chat"},
            "api": {"type": "chat", "streaming": True},
            "data": {"type": "mock"},
            "tokenizer": {"pretrained_model_name_or_path": TOKENIZER},
            # With no workers it is one process, which leaves nothing behind when it is killed.
            "load": {"type": "constant", "stages": [stage], "interval": 0, "num_workers": 0},
            "report": {
                "goodput": {"constraints": {"ttft": first, "tpot": later}},
                "request_lifecycle": {"percentiles": [self._percentile], "use_server_output_tokens": True},
            },
            "storage": {"local_storage": {"path": str(folder)}},
        }
        folder.mkdir(parents=True)
        (folder / "settings.yaml").write_text(yaml.safe_dump(settings))
        command = [str(install_judge()), f"--config_file={folder / 'settings.yaml'}"]
        self._process = spawn(command, self._log, os.environ | NO_TELEMETRY)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        kill(self._process)

    def wait_for_start(self) -> None:
        """inference-perf takes some seconds to load, and sends nothing until then."""
        wait_for(
            "inference-perf to start",
            lambda: self._process.poll() is not None or b"run started" in self._log.read_bytes(),
            timeout=300,
        )

    def verdict(self) -> Verdict:
        """Waits for the end. Raises unless some chat was answered."""
        if self._process.wait() != 0:
            raise SandboxError(f"inference-perf failed; see {self._log}")
        summary = json.loads((self._folder / "summary_lifecycle_metrics.json").read_text())
        answered, failed = summary["successes"], summary["failures"]["count"]
        if not answered["count"]:
            raise SandboxError(f"inference-perf got no answer; see {self._log}")
        key = "median" if self._percentile == 50 else f"p{self._percentile:g}"
        first, later = (
            answered["latency"][name][key] for name in ("time_to_first_token", "time_per_output_token")
        )
        in_time = answered["goodput_metrics"]["good_requests"]
        return Verdict(answered["count"] + failed, in_time, failed, first, later)
