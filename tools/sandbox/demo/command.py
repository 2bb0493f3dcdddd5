"""Runs the `spillway` program."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from tools.sandbox.processes import SPILLWAY, SandboxError, kill, spawn


class Spillway:
    """One run of a subcommand, as a context manager that kills it on leaving."""

    def __init__(self, *args: object) -> None:
        if not SPILLWAY.exists():
            raise SandboxError(f"{SPILLWAY} is missing; run `make build`")
        self._name = args[0]
        self._scratch = TemporaryDirectory()
        self._output = Path(self._scratch.name, "output")
        self._errors = Path(self._scratch.name, "errors")
        with self._output.open("wb") as output:
            command = [str(SPILLWAY), *map(str, args)]
            self._process = spawn(command, self._errors, stdout=output.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._scratch.cleanup()

    def stop(self) -> None:
        kill(self._process)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def result(self) -> str:
        """Waits for the end, and returns what it printed. A failure raises, with its own message."""
        if self._process.wait() != 0:
            message = self._errors.read_text(errors="replace").strip()
            raise SandboxError(message or f"spillway {self._name} ended with {self._process.returncode}")
        return self._output.read_text()
