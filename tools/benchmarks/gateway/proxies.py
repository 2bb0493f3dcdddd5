"""Starts proxies, and compares the requests that they pass for each second of their own CPU time."""

import json
import os
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.benchmarks.gateway.common import STAND_IN, start_stand_in, tensor
from tools.benchmarks.usage import cpu_seconds, pin
from tools.sandbox.gateways import PORT, Gateway, Json, Stage, backend
from tools.sandbox.processes import SandboxError, program, wait_for

ROUNDS = 3
MOST_CALLS = 1000
HERE = Path(__file__).parent
PATH = "/v2/models/m/infer"
PROXY_PASS = "location / { proxy_pass http://model; }"
# The proxy has one core to itself. The load generator and the back end share another.
OTHERS_CORE, PROXY_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

# Gives the command that loads the proxy at an address.
type Load = Callable[[str], list[str]]


@dataclass(frozen=True)
class Proxy:
    address: str
    pids: Sequence[int]

    @classmethod
    def of(cls, *gateways: Gateway) -> "Proxy":
        """Clients call the last."""
        return cls(gateways[-1].address, [gateway.process.pid for gateway in gateways])

    def measure(self, load: Load) -> Json:
        for pid in self.pids:
            pin(pid, PROXY_CORE)
        before = sum(map(cpu_seconds, self.pids))
        printed = subprocess.check_output(["taskset", "-c", str(OTHERS_CORE), *load(self.address)])
        run: Json = json.loads(printed.splitlines()[-1])
        if run["errors"] or not run["requests"]:
            raise SandboxError(f"there were {run['errors']} errors in {run['requests']} requests")
        return run | {"rate": run["requests"] / (sum(map(cpu_seconds, self.pids)) - before)}


def save_body(stage: Stage, text: str) -> Path:
    body = stage.plane.directory / f"body-{len(text)}.json"
    body.write_text(text)
    return body


def seconds_for(body: Path, calls: int) -> int:
    """The first large bodies of a thousand connections take seconds just to arrive."""
    return 6 if body.stat().st_size * calls > 1e8 else 1


def by_wrk(body: Path, connections: int, paths: Sequence[str] = (PATH,), seconds: int = 0) -> Load:
    flags = ["-t1", f"-c{connections}", f"-d{seconds or seconds_for(body, connections)}s", "--timeout=30s"]
    script = f"-s{HERE / 'post.lua'}"
    return lambda address: [
        program("wrk"),
        *flags,
        script,
        f"http://{address}:{PORT}",
        "--",
        str(body),
        *paths,
    ]


def by_grpc(stage: Stage, size: int, connections: int, calls: int) -> Load:
    """`size` is that of the raw tensor, whose numbers take seven bytes each as JSON and four raw."""
    body = save_body(stage, tensor(80 + size * 7 // 4))
    words = [str(word) for word in (body, connections, calls, seconds_for(body, calls))]
    return lambda address: [str(STAND_IN.with_name("grpc_load")), f"grpc://{address}:{PORT}", *words]


def start_model(stage: Stage) -> str:
    address, pid = start_stand_in(stage)
    pin(pid, OTHERS_CORE)
    return address


def start_nginx(stage: Stage, upstream: str, directives: str = PROXY_PASS, options: str = "") -> Proxy:
    address = stage.new_address()
    text = (HERE / "nginx.conf").read_text()
    for word, value in {
        "LISTEN": address,
        "UPSTREAM": upstream,
        "DIRECTIVES": directives,
        "OPTIONS": options,
    }.items():
        text = text.replace(word, value)
    config = stage.plane.directory / f"nginx-{address}.conf"
    config.write_text(text)
    nginx = Path(program("nginx")).parent.parent / "sbin" / "nginx"
    process = stage.run(f"nginx-{address}", [nginx, "-e", "stderr", "-p", config.parent, "-c", config])
    wait_for("nginx", config.with_name(f"{address}.pid").exists)
    return Proxy(address, [process.pid])


def set_service(
    stage: Stage, name: str, batch: int = 1, protocol: str = "OpenInference", model: str = "m", **more: Any
) -> None:
    """Unmerged, every call has a slot, as with nginx. Requests merge only while the slots are busy."""
    spec = {
        "slo": {"latency": "30s"},
        "protocol": protocol,
        "modelName": model,
        "gateway": {"maxBufferedSize": "1Gi", "public": True},
    }
    slots = {"concurrency": MOST_CALLS if batch == 1 else 2}
    stage.set_service(name, spec, backend("main", model, {batch: 0.05}, **(slots | more)))


def start_gateway(
    stage: Stage, upstream: str, batch: int = 1, protocol: str = "OpenInference", **more: Any
) -> Gateway:
    name = f"s-{stage.new_address().replace('.', '-')}"
    set_service(stage, name, batch, protocol, **more)
    stage.add_replica(name, "main", upstream)
    return stage.add_gateway(name)


def compare(proxies: Mapping[str, Proxy], load: Load) -> list[str]:
    """The first proxy's rate, and each other's over it.

    They take turns, so that a change in the machine's load meets all of them. A first round is left out. It
    has each proxy get from the kernel the memory that this case needs.
    """
    rounds = [[proxy.measure(load) for proxy in proxies.values()] for _ in range(1 + ROUNDS)][1:]
    cells = [f"{statistics.median(runs[0]['rate'] for runs in rounds):,.0f}"]
    for i in range(1, len(proxies)):
        cells.append(f"{statistics.median(runs[i]['rate'] / runs[0]['rate'] for runs in rounds):.2f}")
    print(" ", dict(zip(proxies, cells, strict=True)), flush=True)
    return cells
