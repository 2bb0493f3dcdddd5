"""The requests that the routers are given, and the engines that serve them."""

import csv
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tools.benchmarks.simulated.runs import SHARED
from tools.sandbox.gateways import Json

TRIAL_SECONDS = 120


def time_of(cell: str) -> float:
    """In the log's own unit."""
    return float(cell) if cell.isdigit() else datetime.fromisoformat(cell).timestamp()


@dataclass(frozen=True)
class Workload:
    name: str
    log: Path
    gpu: str
    replicas: int
    slo: dict[str, str]
    rates: tuple[float, float]  # The search is between these, in requests a second.

    def shape(self) -> Json:
        """Llama 3.1 8B on this GPU, as a shape of a ModelProfile."""
        with (SHARED / "data/llm/iteration_coefficients.csv").open() as file:
            row = next(
                r for r in csv.DictReader(file) if (r["model"], r["gpu"]) == ("llama-3.1-8b", self.gpu)
            )
        parts = ("base", "token", "sequence", "context", "attention")
        iteration = {f"{part}Ms": float(row[f"{part}_ms"]) for part in parts}
        iteration |= {"maxTokens": 1024, "freeTokens": int(row["free_tokens"])}
        return {"concurrency": 256, "cacheTokens": int(row["kv_tokens"]), "iteration": iteration}

    def write_trial(self, rate: float, path: Path) -> None:
        """The log's first requests, played faster. Thinning or copying them would change what they share."""
        with self.log.open() as file:
            headings, *rows = csv.reader(file)
        rows = rows[: round(rate * TRIAL_SECONDS)]
        first, last = time_of(rows[0][0]), time_of(rows[-1][0])
        to_ms = 1000 * TRIAL_SECONDS / (last - first)
        with path.open("w") as file:
            writer = csv.writer(file)
            writer.writerow(["time_ms", *headings[1:]])
            writer.writerows([round(to_ms * (time_of(time) - first)), *rest] for time, *rest in rows)


WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload(
            "chat",
            SHARED / "data/traces/azure_llm_2023_conv.csv",
            gpu="L40S",
            replicas=4,
            slo={"firstToken": "2s", "perToken": "100ms"},
            rates=(11, 28),
        ),
        # The longest of these prompts takes an idle H100 nearly 10 s to read.
        Workload(
            "mooncake",
            SHARED / "data/llm/mooncake_conversation.csv",
            gpu="H100",
            replicas=8,
            slo={"firstToken": "15s", "perToken": "100ms"},
            rates=(4, 16),
        ),
    )
}
