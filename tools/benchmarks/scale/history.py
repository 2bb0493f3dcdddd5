"""A full TrafficHistory, in the format of docs/history.md."""

import base64
import math
import random
import struct
import time
from datetime import UTC, datetime

from tools.sandbox.api import Json

MINUTES = 15 * 24 * 60


def moment(minute: int) -> str:
    return f"{datetime.fromtimestamp(60 * minute, UTC):%FT%TZ}"


def full_history() -> Json:
    """The spec of fifteen days that end now, with a daily wave, noise, and a surge every three hours."""
    end = int(time.time()) // 60
    dice = random.Random(1)

    def packed(minute: int) -> bytes:
        rate = (85 + 30 * math.sin(2 * math.pi * minute / 1440)) * dice.lognormvariate(0, 0.05)
        surge = 3 if (end - minute) % 180 == 20 else 1
        return struct.pack("<HBB", round(1 + 1024 * math.log2(1 + 1000 * rate * surge)), 0, 0)

    hours = range(end // 60 - MINUTES // 60 + 1, end // 60 + 1)
    figures = {"requests": 306_000, "missed": 120, "late": 100, "nodeCost": 0.271828, "callsCost": 0.031416}
    return {
        "version": 1,
        "from": moment(end - MINUTES),
        "minutes": base64.b64encode(b"".join(map(packed, range(end - MINUTES, end)))).decode(),
        "observedUntil": moment(end),
        "hours": [{"from": moment(60 * hour)} | figures for hour in hours],
    }
