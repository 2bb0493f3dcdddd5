"""The figures as Markdown."""

from collections.abc import Callable

from tools.benchmarks.page import table
from tools.benchmarks.scale.course import Figures
from tools.benchmarks.scale.trial import Window


def _writes(window: Window) -> str:
    return f"{sum(window.writes_per_minute.values()):,.0f}"


def _writes_of(kind: str) -> Callable[[Figures], str]:
    return lambda run: f"{run.steady.writes_per_minute.get(kind, 0):,.0f}"


ROWS: dict[str, Callable[[Figures], str]] = {
    "Pods, nodes": lambda run: f"{run.steady.pods:,}, {run.steady.nodes:,}",
    "**Converging:** time": lambda run: f"{run.converging.seconds:.0f} s",
    "CPU time": lambda run: f"{run.converging.cpu_seconds:.1f} s",
    "Peak memory": lambda run: f"{run.converging.peak_megabytes:.0f} MB",
    "**Steady:** planning lag": lambda run: f"{run.steady.lag:.1f} s",
    "Cores (with no scrapes)": lambda run: f"{run.steady.cores:.3f} ({run.unscraped.cores:.3f})",
    "Memory (with no scrapes)": lambda run: f"{run.steady.megabytes:.0f} MB ({run.unscraped.megabytes:.0f})",
    "Writes a minute: status": _writes_of("status"),
    "Events": _writes_of("events"),
    "Lease": _writes_of("leases"),
    "Deployments, pods, nodes and all else": _writes_of("other"),
    "**A dead gateway and a broken service:** the others' lag": lambda run: f"{run.faulty.lag:.1f} s",
    "**Taking over:** time": lambda run: f"{run.taking_over.seconds:.0f} s",
    "CPU time, once leading": lambda run: f"{run.taking_over.cpu_seconds:.1f} s",
    "Peak memory, from its start": lambda run: f"{run.taking_over.peak_megabytes:.0f} MB",
    "Writes": lambda run: f"{sum(run.taking_over.writes.values()):,}",
    "The machine's load average when steady": lambda run: f"{run.steady.load:.1f}",
}
SOAK_ROWS: dict[str, Callable[[Window], str]] = {
    "Memory, MB": lambda window: f"{window.megabytes:.1f}",
    "Descriptors": lambda window: f"{window.descriptors:.0f}",
    "Cores": lambda window: f"{window.cores:.3f}",
    "Planning lag, s": lambda window: f"{window.lag:.1f}",
    "Writes a minute": _writes,
    "Load average": lambda window: f"{window.load:.1f}",
}


def _table[T](headings: list[str], rows: dict[str, Callable[[T], str]], columns: list[T]) -> str:
    return table(headings, [[name, *map(cell, columns)] for name, cell in rows.items()])


def sizes_table(runs: list[Figures]) -> str:
    return _table(["Services", *(f"{run.services:,}" for run in runs)], ROWS, runs)


def soak_table(run: Figures, minutes: float) -> str:
    ends = (f"{minutes * (n + 1) / len(run.soak):.3g}" for n in range(len(run.soak)))
    return _table([f"{run.services:,} services, up to minute", *ends], SOAK_ROWS, run.soak)
