"""Installs this tree's Spillway with its chart."""

from pathlib import Path

from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.processes import ROOT, SPILLWAY

CHART = ROOT / "charts" / "spillway"
SPILLWAY_IMAGE = {"spillway:dev": [str(SPILLWAY)]}


def install_spillway(plane: ControlPlane, *flags: str, chart: Path = CHART) -> None:
    """Installs or upgrades, and waits for the operator. The cloud's images must include SPILLWAY_IMAGE."""
    plane.helm(
        *("upgrade", "--install", "spillway", chart, "--wait", "--timeout=2m"),
        *("--namespace=spillway-system", "--create-namespace"),
        *("--set=image.repository=spillway,image.tag=dev", *flags),
    )
