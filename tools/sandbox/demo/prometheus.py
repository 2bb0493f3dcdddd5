"""A real Prometheus that scrapes and alerts as the chart's PodMonitors and PrometheusRule say."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import yaml

from tools.sandbox.api import Json
from tools.sandbox.control_plane import ControlPlane
from tools.sandbox.gateways import get
from tools.sandbox.processes import ROOT, kill, program, spawn


@dataclass(frozen=True)
class Prometheus:
    url: str

    def ask(self, path: str, **query: str) -> Any:
        """The `data` of an answer from its API. It is empty until Prometheus is up."""
        return json.loads(get(f"{self.url}/api/v1/{path}?{urlencode(query)}") or "{}").get("data", {})


def chart_monitors(plane: ControlPlane, *flags: str) -> list[Json]:
    """The PodMonitors and the PrometheusRule of a release that is installed with `flags`."""
    enabled = "--set=podMonitor.enabled=true,prometheusRule.enabled=true"
    rendered = plane.helm("template", "spillway", ROOT / "charts" / "spillway", enabled, *flags).stdout
    return [item for item in yaml.safe_load_all(rendered) if item["apiVersion"] == "monitoring.coreos.com/v1"]


@contextmanager
def run_prometheus(plane: ControlPlane, monitors: Sequence[Json]) -> Iterator[Prometheus]:
    """It listens on one of the plane's loopback addresses, and keeps its data in the plane's folder."""
    folder = plane.directory
    *pod_monitors, rule = sorted(monitors, key=lambda item: item["kind"])
    (folder / "rules.yaml").write_text(yaml.safe_dump(rule["spec"]))
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "2s"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [_scrape_config(monitor, plane.kubeconfig) for monitor in pod_monitors],
    }
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
    address = f"{plane.cloud_network[-2]}:9090"
    flags = [
        f"--config.file={folder}/prometheus.yaml",
        f"--storage.tsdb.path={folder}/tsdb",
        f"--web.listen-address={address}",
    ]
    server = spawn([program("prometheus"), *flags], plane.logs / "prometheus.log")
    try:
        yield Prometheus(f"http://{address}")
    finally:
        kill(server)


def _scrape_config(monitor: Json, kubeconfig: Path) -> Json:
    """What the Prometheus Operator makes of a PodMonitor."""
    spec, meta = monitor["spec"], "__meta_kubernetes_"
    (endpoint,) = spec["podMetricsEndpoints"]
    wanted = {
        "pod_label_" + re.sub(r"\W", "_", key): value
        for key, value in spec["selector"]["matchLabels"].items()
    }
    wanted["pod_container_port_name"] = endpoint["port"]
    rules: list[Json] = [
        {"action": "keep", "source_labels": [meta + key], "regex": value} for key, value in wanted.items()
    ]
    rules.append({"source_labels": [meta + "namespace"], "target_label": "namespace"})
    rules += [
        {"source_labels": own["sourceLabels"], "target_label": own["targetLabel"]}
        for own in endpoint.get("relabelings", [])
    ]
    selector = spec.get("namespaceSelector", {})
    namespaces = [] if selector.get("any") else selector.get("matchNames", [monitor["metadata"]["namespace"]])
    return {
        "job_name": monitor["metadata"]["name"],
        "honor_labels": endpoint.get("honorLabels", False),
        "kubernetes_sd_configs": [
            {"role": "pod", "kubeconfig_file": str(kubeconfig), "namespaces": {"names": namespaces}}
        ],
        "relabel_configs": rules,
    }
