"""Child processes that cannot outlive the sandbox."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SPILLWAY = ROOT / "build" / "spillway"

# Linux sends the parent-death signal when the *thread* that forked ends, so one lasting thread forks.
_forker = ThreadPoolExecutor(max_workers=1, thread_name_prefix="forker")


class SandboxError(Exception):
    """The sandbox could not do what was asked. The message is for the user."""


def program(name: str) -> str:
    """Returns the path of a program that is installed beside this Python."""
    return str(Path(sys.executable).parent / name)


def spawn(
    command: Sequence[str], log: Path, env: Mapping[str, str] | None = None, stdout: int | None = None
) -> subprocess.Popen[bytes]:
    """Starts `command`, appending its output to `log`. The kernel kills it if this process dies.

    It has a process group of its own, so Ctrl-C reaches only this process, which stops its children in
    order. A whole session would do that too, but Linux shares the processor out by session, and dozens of
    pods would starve the kubelet that runs them.
    """
    with log.open("ab") as output:
        return _forker.submit(
            subprocess.Popen,
            ["setpriv", "--pdeathsig", "KILL", "--", *command],
            stdin=subprocess.DEVNULL,
            stdout=output if stdout is None else stdout,
            stderr=output,
            env=env,
            cwd=ROOT,
            process_group=0,
        ).result()


def kill(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def wait_for[T](what: str, look: Callable[[], T | None], timeout: float = 120, interval: float = 0.2) -> T:
    """Returns the first true value that `look` gives."""
    deadline = time.monotonic() + timeout
    while not (value := look()):
        if time.monotonic() > deadline:
            raise SandboxError(f"gave up after {timeout:g} s waiting for {what}")
        time.sleep(interval)
    return value
