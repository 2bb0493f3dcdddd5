"""Each path through the gateway against its peer, and the memory of idle connections."""

import json
import os
import socket
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from tools.benchmarks.gateway.common import load, report, start_stand_in, tensor
from tools.benchmarks.gateway.proxies import (
    MOST_CALLS,
    OTHERS_CORE,
    PATH,
    PROXY_CORE,
    PROXY_PASS,
    ROUNDS,
    Proxy,
    by_grpc,
    by_wrk,
    compare,
    save_body,
    set_service,
    start_gateway,
    start_model,
    start_nginx,
)
from tools.benchmarks.page import GATEWAY_PAGE, publish, table
from tools.benchmarks.routing.routers import MODEL, STAND_IN, start_router
from tools.benchmarks.usage import cpu_seconds, pin, resident_megabytes
from tools.sandbox.gateways import PORT, Json, Stage, backend
from tools.sandbox.processes import SandboxError, program, wait_for

SMALL, MEDIUM, LARGE = 512, 20_000, 600_000
SIZES = {SMALL: "512 B", MEDIUM: "20 kB", LARGE: "600 kB"}
# The load on two dispatchers.
RATE, SECONDS = 10_000, 5


def publish_table(name: str, headings: list[str], rows: list[list[str]]) -> Json:
    publish(name, table(headings, rows), GATEWAY_PAGE)
    return {name: [dict(zip(headings, row, strict=True)) for row in rows]}


def rest(stage: Stage) -> Json:
    model = start_model(stage)
    proxies = {
        "nginx": start_nginx(stage, model),
        "`Http`": Proxy.of(start_gateway(stage, model, protocol="Http")),
        "`OpenInference`": Proxy.of(start_gateway(stage, model)),
    }
    merging = {
        "Merging": Proxy.of(start_gateway(stage, model, batch=32)),
        "No back end": start_nginx(stage, model, 'location / { return 200 "{}"; }'),
    }
    rows = []
    for size, name in SIZES.items():
        for connections in (1, 32, MOST_CALLS):
            merges = size == SMALL and connections > 1
            cells = compare(
                proxies | (merging if merges else {}), by_wrk(save_body(stage, tensor(size)), connections)
            )
            rows.append([name, f"{connections:,}", *cells, *([] if merges else [""] * len(merging))])
    return publish_table("rest", ["Body", "Connections", *proxies, *merging], rows)


def grpc(stage: Stage) -> Json:
    model = start_model(stage)
    passing = "http2 on; http2_body_preread_size 1m; location / { grpc_pass grpc://model; }"
    proxies = {
        "nginx": start_nginx(stage, model, passing),
        "Forwarding": Proxy.of(start_gateway(stage, model, grpcPort=PORT)),
        "Merging": Proxy.of(start_gateway(stage, model, batch=32, grpcPort=PORT)),
        "To REST": Proxy.of(start_gateway(stage, model)),
    }
    rows = [
        [
            SIZES[size],
            str(connections),
            str(calls),
            *compare(proxies, by_grpc(stage, size, connections, calls)),
        ]
        for size in (SMALL, LARGE)
        for connections, calls in ((1, 1), (1, 32), (32, 32), (8, 256))
    ]
    return publish_table("grpc", ["Tensor", "Connections", "Calls", *proxies], rows)


def streams(stage: Stage) -> Json:
    """Each of 200 streams gets a token every 10 ms, in an event of its own."""
    iteration = {
        "baseMs": 10,
        "tokenMs": 0.001,
        "sequenceMs": 0.001,
        "contextMs": 0,
        "attentionMs": 0,
        "maxTokens": 1024,
    }
    shape = {"concurrency": 256, "cacheTokens": 1_000_000, "iteration": iteration}
    engine = stage.new_address()
    pin(
        stage.run("engine", [STAND_IN, engine, json.dumps(shape)], f"http://{engine}:{PORT}/health").pid,
        OTHERS_CORE,
    )
    group = {"name": "any", "variant": "any", "pool": "any", "modelName": MODEL, "port": PORT, "batchSize": 1}
    spec = {"protocol": "OpenAI", "modelName": MODEL, "slo": {"firstToken": "10s", "perToken": "1s"}}
    stage.set_service("chat", spec, group | shape | {"replicas": 1})
    stage.add_replica("chat", "any", engine)
    gateway = stage.add_gateway("chat")
    router, process = start_router(stage, [engine], "vllm_router", "round_robin")
    peers = {
        "nginx, unbuffered": start_nginx(
            stage, engine, "location / { proxy_pass http://model; proxy_buffering off; }"
        ),
        "`vllm-router`": Proxy(router, [process.pid]),
    }
    chat = {
        "model": MODEL,
        "messages": [{"role": "user", "content": "Count."}],
        "max_tokens": 100,
        "stream": True,
    }
    chats = by_wrk(save_body(stage, json.dumps(chat)), 200, ["/v1/chat/completions"], seconds=5)
    rows = [
        [name, *compare({name: peer, "Spillway": Proxy.of(gateway)}, chats)] for name, peer in peers.items()
    ]
    if not gateway.metric("spillway_tokens_total"):
        raise SandboxError("the gateway counted no tokens")
    return publish_table("streams", ["Peer", "Its answers", "Spillway"], rows)


def through_a_second(stage: Stage, model: str) -> dict[str, Proxy]:
    set_service(stage, "two")
    stage.add_replica("two", "main", model)
    gateways = [stage.add_gateway("two") for _ in range(2)]
    inner = start_nginx(stage, model)
    outer = start_nginx(stage, inner.address)
    return {"nginx": Proxy(outer.address, [*inner.pids, *outer.pids]), "Spillway": Proxy.of(*gateways)}


def to_https(stage: Stage, model: str) -> dict[str, Proxy]:
    """Another nginx ends the TLS, before the model."""
    key, certificate = stage.plane.directory / "key.pem", stage.plane.directory / "certificate.pem"
    address = stage.new_address()
    names = ["-subj", "/CN=model", "-addext", f"subjectAltName=IP:{address}"]
    files = ["-nodes", "-keyout", str(key), "-out", str(certificate)]
    subprocess.run(
        [program("openssl"), "req", "-x509", "-quiet", "-newkey", "rsa:2048", *names, *files], check=True
    )
    ending = (
        f"listen {address}:{PORT} ssl; ssl_certificate {certificate}; ssl_certificate_key {key}; {PROXY_PASS}"
    )
    pin(start_nginx(stage, model, ending).pids[0], OTHERS_CORE)
    set_service(stage, "https", url=f"https://{address}:{PORT}", concurrency=1, warm=64, maxInstances=64)
    return {
        "nginx": start_nginx(stage, address, "location / { proxy_pass https://model; }"),
        "Spillway": Proxy.of(stage.add_gateway("https", SSL_CERT_FILE=str(certificate))),
    }


def forty_shared(stage: Stage, model: str, names: list[str]) -> dict[str, Proxy]:
    for name in names:
        set_service(stage, name, model=name)
        stage.add_replica(name, "main", model)
    locations = " ".join(f"location /v2/models/{name}/ {{ proxy_pass http://model; }}" for name in names)
    return {
        "nginx": start_nginx(stage, model, locations),
        "Spillway": Proxy.of(stage.add_shared_gateway(names)),
    }


def other_paths(stage: Stage) -> Json:
    model = start_model(stage)
    names = [f"model-{number}" for number in range(40)]
    cases = {
        "Through a second gateway": (through_a_second(stage, model), [PATH]),
        "To an HTTPS endpoint": (to_https(stage, model), [PATH]),
        "Shared by forty services": (
            forty_shared(stage, model, names),
            [f"/v2/models/{name}/infer" for name in names],
        ),
    }
    rows = [
        [name, SIZES[size], *compare(proxies, by_wrk(save_body(stage, tensor(size)), 32, paths))]
        for name, (proxies, paths) in cases.items()
        for size in (SMALL, LARGE)
    ]
    return publish_table("paths", ["Path", "Body", "nginx", "Spillway"], rows)


def two_dispatchers(stage: Stage) -> Json:
    """Each of two gateways gets half of a steady load. The figures are the busier one's CPU time."""
    spec = {"slo": {"latency": "1s"}, "modelName": "m"}
    group = backend("main", "m", {1: 0.001}, concurrency=64)
    stage.set_service("divided", spec, group)
    for _ in range(4):
        stage.add_replica("divided", "main", start_model(stage))
    gateways = [stage.add_gateway("divided") for _ in range(2)]
    samples = save_body(stage, tensor(SMALL) + "\n")

    def busier(dispatchers: int) -> float:
        stage.set_service("divided", spec, group, dispatchers=dispatchers)
        wait_for(
            "the plan",
            lambda: sum(each.metric("spillway_gateway_dispatching") for each in gateways) == dispatchers,
        )
        for gateway in gateways:
            pin(gateway.process.pid, PROXY_CORE)
        before = [cpu_seconds(gateway.process.pid) for gateway in gateways]
        with ThreadPoolExecutor(initializer=lambda: os.sched_setaffinity(0, {OTHERS_CORE})) as pool:
            runs = [
                pool.submit(load, each.url, "m", samples, [RATE // 2] * SECONDS, 1, f"--seed={seed}")
                for seed, each in enumerate(gateways)
            ]
        if any(run.result()["failed"] for run in runs):
            raise SandboxError("a request failed")
        return (
            max(cpu_seconds(gateway.process.pid) - was for gateway, was in zip(gateways, before, strict=True))
            / SECONDS
        )

    rounds = [(busier(1), busier(2)) for _ in range(ROUNDS)]
    cells = [
        statistics.median(each) for each in zip(*((one, two, two / one) for one, two in rounds), strict=True)
    ]
    headings = ["Requests a second", "Cores of one", "Cores of the busier of two", "Ratio"]
    return publish_table("dispatchers", headings, [[f"{RATE:,}", *(f"{cell:.2f}" for cell in cells)]])


def idle_connections(stage: Stage, count: int = 10_000) -> Json:
    """Each has carried one request."""
    gateway = start_gateway(stage, start_stand_in(stage)[0])
    request = f"POST {PATH} HTTP/1.1\r\nContent-Length: {SMALL}\r\n\r\n{tensor(SMALL)}".encode()
    with ExitStack() as stack:
        for _ in range(count):
            connection = stack.enter_context(socket.create_connection((gateway.address, PORT)))
            connection.sendall(request)
            if not connection.recv(4096).startswith(b"HTTP/1.1 200"):
                raise SandboxError("the gateway refused a connection")
        return {"idle": report({"connections": count, "megabytes": resident_megabytes(gateway.process.pid)})}
