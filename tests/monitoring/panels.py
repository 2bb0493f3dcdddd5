"""Runs the dashboards' queries in a real Prometheus."""

import json
import math
import re

from tools.sandbox.processes import wait_for

RANGES = {"__rate_interval": "10s", "__range": "5m", "__interval": "2s"}


def has_data(prometheus, query, **variables):
    found = prometheus("query", query=re.sub(r"\$(\w+)", lambda name: (RANGES | variables)[name[1]], query))
    return any(math.isfinite(float(series["value"][1])) for series in found.get("result", []))


def assert_every_panel_finds_data(prometheus, boards, **variables):
    panels = [panel for board in boards for panel in json.loads(board)["panels"]]
    empty = {target["expr"] for panel in panels for target in panel["targets"]}
    assert len(empty) > 10

    def all_found():
        empty.difference_update([query for query in empty if has_data(prometheus, query, **variables)])
        return not empty

    try:
        wait_for("data", all_found, interval=1)
    finally:
        assert not empty, empty
