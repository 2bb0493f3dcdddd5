"""Questions about Kubernetes objects, asked of their JSON."""

from collections.abc import Mapping
from datetime import UTC, datetime

from tools.sandbox.api import Json


def timestamp() -> str:
    """Now, in the form that both Time and MicroTime accept."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def has_labels(item: Json, labels: Mapping[str, str]) -> bool:
    return bool(labels.items() <= item["metadata"].get("labels", {}).items())


def is_deleted(item: Json) -> bool:
    return "deletionTimestamp" in item["metadata"]


def condition(item: Json, kind: str) -> Json:
    """The condition of that type, or an empty one."""
    return next((c for c in item.get("status", {}).get("conditions", []) if c["type"] == kind), {})


def is_ready(item: Json) -> bool:
    return condition(item, "Ready").get("status") == "True"


def is_serving(pod: Json) -> bool:
    return is_ready(pod) and not is_deleted(pod)


def occupies(pod: Json, node: str) -> bool:
    return pod["spec"].get("nodeName") == node and pod["status"]["phase"] not in ("Succeeded", "Failed")


def pod_path(pod: Json) -> str:
    return "/api/v1/namespaces/{namespace}/pods/{name}".format_map(pod["metadata"])


def port_number(port: int | str, *containers: Json) -> int | None:
    """Resolves a port that may be given by name."""
    if isinstance(port, int):
        return port
    declared = (p for container in containers for p in container.get("ports", []))
    return next((p["containerPort"] for p in declared if p.get("name") == port), None)
