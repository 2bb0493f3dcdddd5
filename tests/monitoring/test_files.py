"""The chart's dashboards and rules, without a cluster."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tools.dashboards import FOLDER, dashboards
from tools.sandbox.processes import ROOT

RULES = FOLDER / "rules.yaml"
CASES = Path(__file__).with_name("alerts.yaml")


def test_the_dashboards_are_up_to_date():
    for path, text in dashboards().items():
        assert path.read_text() == text, "run `make format`"


def test_each_alert_has_a_runbook_and_a_case():
    alerts = set(re.findall(r"- alert: (\w+)", RULES.read_text()))
    assert alerts == set(re.findall(r"### (\w+)", (ROOT / "docs/monitoring.md").read_text()))
    assert alerts == set(re.findall(r"alertname: (\w+)", CASES.read_text()))


@pytest.mark.skipif(
    not (shutil.which("promtool") or os.environ.get("CI")),
    reason="needs promtool; see tools/install-promtool.sh",
)
def test_alerts_fire_when_they_should_and_only_then():
    subprocess.run(["promtool", "check", "rules", RULES], check=True)
    subprocess.run(["promtool", "test", "rules", CASES], check=True)
