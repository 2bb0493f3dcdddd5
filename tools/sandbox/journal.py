"""What the cloud saw happen, in order."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Entry:
    time: float  # As time.monotonic() gives it.
    kind: str  # docs/sandbox.md lists them.
    subject: str
    detail: dict[str, Any]


class Journal:
    """Keeps entries for tests to read from any thread, and appends them to `file` for people."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._entries: list[Entry] = []
        self._opened = time.monotonic()

    def record(self, kind: str, subject: str, **detail: Any) -> None:
        entry = Entry(time.monotonic(), kind, subject, detail)
        self._entries.append(entry)
        line = {"seconds": round(entry.time - self._opened, 3), "kind": kind, "subject": subject} | detail
        with self._file.open("a") as file:
            print(json.dumps(line), file=file)

    def entries(self, *kinds: str, since: float = 0) -> list[Entry]:
        return [entry for entry in self._entries if entry.kind in kinds and entry.time >= since]
