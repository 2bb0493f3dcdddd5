"""Requests for each second of the proxy's own CPU time, against nginx; and the memory of idle connections."""

import itertools
import json
import os
import socket
import statistics
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tools.benchmarks.gateway.common import report, start_stand_in, tensor
from tools.benchmarks.usage import cpu_seconds, resident_megabytes
from tools.sandbox.gateways import PORT, Gateway, Json, Stage, backend
from tools.sandbox.processes import SandboxError, program

ROUNDS = 3
CONNECTIONS = (32, 1000)
SMALL, LARGE = 512, 600_000
HERE = Path(__file__).parent
PATH = "/v2/models/m/infer"
# The proxy has one core to itself. The load generator and the back end share another.
OTHERS_CORE, PROXY_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Server:
    address: str
    pid: int

    def measure(self, body: Path, connections: int) -> Json:
        # The first large bodies of a thousand connections take seconds just to arrive.
        seconds = 6 if body.stat().st_size * connections > 1e8 else 2
        wrk = [
            program("wrk"),
            "-t1",
            f"-c{connections}",
            f"-d{seconds}s",
            "--timeout=30s",
            f"-s{HERE / 'post.lua'}",
        ]
        command = [
            "taskset",
            "-c",
            str(OTHERS_CORE),
            *wrk,
            f"http://{self.address}:{PORT}{PATH}",
            "--",
            str(body),
        ]
        before = cpu_seconds(self.pid)
        run: Json = json.loads(subprocess.check_output(command).splitlines()[-1])
        if run["errors"] or not run["requests"]:
            raise SandboxError(f"wrk saw {run['errors']} errors in {run['requests']} requests")
        return run | {"rate": run["requests"] / (cpu_seconds(self.pid) - before)}


def start_nginx(stage: Stage, upstream: str) -> Server:
    address = stage.new_address()
    config = stage.plane.directory / "nginx.conf"
    config.write_text(
        (HERE / "nginx.conf").read_text().replace("LISTEN", address).replace("UPSTREAM", upstream)
    )
    command = [
        Path(program("nginx")).parent.parent / "sbin" / "nginx",
        "-e",
        "stderr",
        "-p",
        config.parent,
        "-c",
        config,
    ]
    return Server(
        address, stage.run("nginx", [str(word) for word in command], f"http://{address}:{PORT}").pid
    )


def start_gateway(stage: Stage, upstream: str, protocol: str, batch: int = 1) -> Gateway:
    """Unmerged, every connection has a slot, as with nginx. Requests merge only while the slots are busy."""
    name = f"{protocol.lower()}-{batch}"
    spec = {
        "slo": {"latency": "30s"},
        "protocol": protocol,
        "modelName": "m",
        "gateway": {"maxBufferedSize": "1Gi"},
    }
    stage.set_service(
        name, spec, backend("main", "m", {batch: 0.05}, concurrency=max(CONNECTIONS) if batch == 1 else 2)
    )
    stage.add_replica(name, "main", upstream)
    return stage.add_gateway(name)


def compare(servers: dict[str, Server], body: Path, connections: int) -> list[Json]:
    """The servers take turns, so that a change in the machine's load meets all of them.

    A first round is left out. It has each proxy get from the kernel the memory that this case needs.
    """
    rounds = [
        {name: server.measure(body, connections) for name, server in servers.items()}
        for _ in range(1 + ROUNDS)
    ][1:]

    def median(name: str, figure: str) -> float:
        return float(statistics.median(runs[name][figure] for runs in rounds))

    return [
        report(
            {
                "proxy": name,
                "bytes": body.stat().st_size,
                "connections": connections,
                "requestsPerCpuSecond": round(median(name, "rate")),
                "ratio": statistics.median(runs[name]["rate"] / runs["nginx"]["rate"] for runs in rounds),
                "addedP99Milliseconds": 1000 * (median(name, "p99") - median("direct", "p99")),
            }
        )
        for name in servers
        if name != "direct"
    ]


def against_nginx(stage: Stage) -> Json:
    direct = Server(*start_stand_in(stage))
    gateways = {
        "Http": start_gateway(stage, direct.address, "Http"),
        "OpenInference": start_gateway(stage, direct.address, "OpenInference"),
        "merging": start_gateway(stage, direct.address, "OpenInference", batch=32),
    }
    proxies = {"nginx": start_nginx(stage, direct.address)}
    proxies |= {name: Server(gateway.address, gateway.process.pid) for name, gateway in gateways.items()}
    os.sched_setaffinity(direct.pid, {OTHERS_CORE})
    for proxy in proxies.values():
        os.sched_setaffinity(proxy.pid, {PROXY_CORE})

    rows: list[Json] = []
    for size, connections in itertools.product((SMALL, LARGE), (1, *CONNECTIONS)):
        body = stage.plane.directory / "body.json"
        body.write_text(tensor(size))
        merges = size == SMALL and connections > 1
        rows += compare(
            {"direct": direct}
            | {name: proxy for name, proxy in proxies.items() if merges or name != "merging"},
            body,
            connections,
        )

    def worst(*names: str) -> float:
        return float(
            min(row["ratio"] for row in rows if row["proxy"] in names and row["connections"] in CONNECTIONS)
        )

    summary = {
        "forwarding": worst("Http", "OpenInference"),
        "merging": worst("merging"),
        "meanBatch": gateways["merging"].mean_batch(),
    }
    return report(summary) | {"speed": rows}


def idle_connections(stage: Stage, count: int = 10_000) -> Json:
    """Each has carried one request."""
    gateway = start_gateway(stage, start_stand_in(stage)[0], "OpenInference")
    request = f"POST {PATH} HTTP/1.1\r\nContent-Length: {SMALL}\r\n\r\n{tensor(SMALL)}".encode()
    with ExitStack() as stack:
        for _ in range(count):
            connection = stack.enter_context(socket.create_connection((gateway.address, PORT)))
            connection.sendall(request)
            if not connection.recv(4096).startswith(b"HTTP/1.1 200"):
                raise SandboxError("the gateway refused a connection")
        return {"idle": report({"connections": count, "megabytes": resident_megabytes(gateway.process.pid)})}
