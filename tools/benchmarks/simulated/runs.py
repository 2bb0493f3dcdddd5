"""The benchmark's traces and fleets, and how to simulate one."""

import csv
import hashlib
import json
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[3]
SHARED = ROOT.parent / "shared"
SCENARIOS = SHARED / "scenarios"
WORK = ROOT / "build" / "benchmarks" / "simulated"

type Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    name: str
    trace: Path
    scale: str
    fleet: Path


@dataclass(frozen=True)
class Result:
    json: Json

    @property
    def cost(self) -> float:
        """For nodes and serverless, without the gateways."""
        return float(self.json["cost"]["nodes"] + self.json["cost"]["serverless"])

    @property
    def kept(self) -> bool:
        return bool(self.json["keepsObjective"])

    @property
    def in_time(self) -> str:
        return f"{int(self.json['inTime'] * 10_000) / 100:.2f}%"

    @property
    def windows(self) -> str:
        return f"{int(self.json['windowsInTime'] * 100)}%"

    def flagged(self, text: str) -> str:
        """Adds the share in time to `text` if that broke the objective."""
        return text if self.kept else f"{text} (**{self.in_time}**)"

    def __str__(self) -> str:
        return self.flagged(f"{self.cost:.3f}")


def read_runs() -> dict[str, Run]:
    with (SCENARIOS / "scenarios.csv").open() as file:
        return {
            row["name"]: Run(
                row["name"], SCENARIOS / row["trace"], row["scale"], SCENARIOS / f"{row['fleet']}.yaml"
            )
            for row in csv.DictReader(file)
        }


def read_runs_with(folder: Path, column: str) -> list[tuple[Run, Path]]:
    """Each run of a folder that has one service.yaml, with the file that `column` names for it."""
    with (folder / "scenarios.csv").open() as file:
        return [
            (
                Run(row["name"], folder / row["trace"], row["scale"], folder / "service.yaml"),
                folder / row[column],
            )
            for row in csv.DictReader(file)
        ]


def read_reference(folder: Path) -> dict[str, list[str]]:
    """The rows of the tables in a folder's README, by their first cell."""
    lines = [line.strip("|").split("|") for line in (folder / "README.md").read_text().splitlines()]
    return {cells[0].strip(): cells for cells in lines}


@cache
def simulate(run: Run, *flags: str | Path) -> Result:
    command: list[str | Path] = [ROOT / "build/spillway", "simulate", "-o", "json"]
    command += ["-f", run.fleet, "--trace", run.trace, "--scale", run.scale, *flags]
    return Result(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


class Fleet:
    """A scenario's resources, to be edited."""

    def __init__(self, path: Path) -> None:
        self.resources: list[Json] = list(yaml.safe_load_all(path.read_text()))
        (self.service,) = self.specs("InferenceService")

    def specs(self, kind: str) -> list[Json]:
        return [resource["spec"] for resource in self.resources if resource["kind"] == kind]

    def remove_endpoints(self) -> None:
        for variant in self.service["variants"]:
            variant.pop("endpoints", None)

    def save(self) -> Path:
        """Equal fleets get the same path, and so are simulated once."""
        text = yaml.safe_dump_all(self.resources)
        path = WORK / f"{hashlib.sha256(text.encode()).hexdigest()[:16]}.yaml"
        path.write_text(text)
        return path
