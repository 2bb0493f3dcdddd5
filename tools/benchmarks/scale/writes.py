"""The operator's writes, as the API server's audit log has them."""

from collections import Counter
from datetime import datetime

from tools.benchmarks.scale.operator import ACCOUNT
from tools.sandbox.api import Json
from tools.sandbox.control_plane import ControlPlane


def _kind(target: Json) -> str:
    if target.get("subresource") == "status":
        return "status"
    return str(target["resource"]) if target["resource"] in ("events", "leases") else "other"


def count_writes(plane: ControlPlane, start: float, end: float) -> Counter[str]:
    """By kind, between two Unix times. Those that were refused count too."""
    return Counter(
        _kind(write["objectRef"])
        for write in plane.writes()
        if write["user"]["username"].endswith(f":{ACCOUNT}")
        and start <= datetime.fromisoformat(write["requestReceivedTimestamp"]).timestamp() < end
    )
