"""A model server for tests, on loopback. It answers [length, first letter, 0.5] for each text.

Run as a program, it listens on $PORT and takes its settings from the environment, in capitals.
"""

import json
import os
import signal
import threading
import time
from dataclasses import dataclass, field, fields
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


@dataclass
class Toy:
    call_ms: float = 0
    row_ms: float = 0
    cold_ms: float = 0  # Added to the first call.
    serial: int = 0  # Whether it runs one call at a time.
    reverse_from: int = 10**9  # Batches this large are answered in reverse.
    wobble: float = 0  # Added to a score for each other row in the batch.
    wrong_on: str = "?"  # A first letter that it gets wrong.
    die_above: int = 10**9  # With more letters than this in a batch, it is killed as the kernel would do it.
    refuse_above: int = 10**9  # With more rows than this, it says that the GPU is out of memory.
    sick_calls: int = 0  # After that, so many calls fail, though it says that it is ready.
    tells_lengths: int = 0  # Whether a parameter beside the rows describes each of them.
    mib_per_row: int = 0
    fail_on: str = "?"  # A first letter that gets status 500.
    calls: list = field(default_factory=list)

    def __post_init__(self):
        self.lock = threading.Lock()
        self.in_flight = self.most_in_flight = self.sick_until = 0
        self.turn = threading.Semaphore(1 if self.serial else 10**6)

    def infer(self, texts):
        if sum(map(len, texts)) > self.die_above:
            os.kill(os.getpid(), signal.SIGKILL)
        if len(texts) > self.refuse_above:
            self.sick_until = len(self.calls) + self.sick_calls
            raise RuntimeError("CUDA out of memory")
        if self.sick_calls and len(self.calls) <= self.sick_until:
            raise RuntimeError("the worker is starting")
        if any(text.startswith(self.fail_on) for text in texts):
            raise RuntimeError("cannot read that")
        _held = b"x" * (self.mib_per_row * len(texts) << 20)
        with self.turn:
            time.sleep(
                (self.call_ms + self.row_ms * len(texts) + self.cold_ms * (len(self.calls) == 1)) / 1e3
            )
        rows = [
            [
                float(len(t)),
                0.0 if t[0] == self.wrong_on else float(ord(t[0])),
                0.5 + self.wobble * (len(texts) - 1),
            ]
            for t in texts
        ]
        return rows[::-1] if len(texts) >= self.reverse_from else rows

    def answer(self, path, request):
        if path.endswith("/v2/models/toy/infer"):
            rows = self.infer(request["inputs"][0]["data"])
            output = {"name": "scores", "datatype": "FP32", "shape": [len(rows), 3], "data": rows}
            if self.tells_lengths:
                output["parameters"] = {"lengths": " ".join(str(row[0]) for row in rows)}
            return {"model_name": "toy", "id": str(len(self.calls)), "outputs": [output]}
        if path == "/v1/models/toy:predict":
            return {"predictions": self.infer(request["instances"])}
        if path == "/v1/embeddings":
            rows = self.infer([request["input"]] if isinstance(request["input"], str) else request["input"])
            data = [{"object": "embedding", "index": i, "embedding": row} for i, row in enumerate(rows)]
            usage = {"prompt_tokens": len(rows), "total_tokens": len(rows)}
            return {"object": "list", "model": "toy", "data": data, "usage": usage}
        if path == "/predict":
            return self.infer([request["text"]])[0]
        raise LookupError(f"no such path: {path}")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(200 if self.path == "/v2/models/toy/ready" else 404, {})

    def do_POST(self):
        toy = self.server.toy
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with toy.lock:
            toy.calls.append({"path": self.path, "headers": dict(self.headers), "request": request})
            toy.in_flight += 1
            toy.most_in_flight = max(toy.most_in_flight, toy.in_flight)
        try:
            status, body = 200, toy.answer(self.path, request)
        except (LookupError, RuntimeError) as error:
            status, body = 404 if isinstance(error, LookupError) else 500, {"error": str(error)}
        with toy.lock:
            toy.in_flight -= 1
        tier = "serverless" if "apple" in str(request) else "vm"
        self.reply(status, body, {"Spillway-Variant": "small", "Spillway-Tier": tier})

    def reply(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, toy, host="127.0.0.1", port=0):
        super().__init__((host, port), Handler)
        self.toy = toy
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        """Clients that time out or are interrupted hang up."""


if __name__ == "__main__":
    with Path("starts.jsonl").open("a") as starts:
        told = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(("SPILLWAY_", "OMP_", "TOY_"))
        }
        print(json.dumps({"pid": os.getpid(), "cores": len(os.sched_getaffinity(0)), **told}), file=starts)
    given = {f.name: f.type(os.environ[f.name.upper()]) for f in fields(Toy) if f.name.upper() in os.environ}
    Server(Toy(**given), os.environ.get("POD_IP", "127.0.0.1"), int(os.environ["PORT"])).serve_forever()
