"""Stand-ins for a language model's engine and for a hosted API.

As a program, this is an engine for `spillway profile --command`: it listens at $PORT, with $CACHE_TOKENS.
"""

import asyncio
import json
import os
import random
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.cli.support import ROOT, wait_until
from tools.sandbox.gateways import get


@contextmanager
def run_engine(shape):
    """Gives the engine's address. Its port is always 8080."""
    address = "127." + ".".join(str(random.randrange(1, 255)) for _ in range(3))
    with subprocess.Popen(
        [ROOT / "build/sandbox/engine/stand_in_engine", address, json.dumps(shape)]
    ) as server:
        try:
            wait_until(lambda: get(f"http://{address}:8080/health") is not None)
            yield address
        finally:
            server.kill()


class Api(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        if self.headers["Authorization"] != f"Bearer {self.server.key}":
            return self.send_error(401)
        self.server.answered.append(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        events = [{"choices": [{"delta": {"content": " la"}}]}] * 3
        events.append({"choices": [], "usage": {"prompt_tokens": 500, "completion_tokens": 3}})
        for event in [*map(json.dumps, events), "[DONE]"]:
            self.wfile.write(f"data: {event}\n\n".encode())

    def log_message(self, *_):
        pass


@contextmanager
def run_api(key):
    """Gives a server with its `url`, and the bodies that it has `answered`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        server.key, server.answered, server.url = key, [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


async def relay(port, address):
    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def connect(from_client, to_client):
        from_engine, to_engine = await asyncio.open_connection(address, 8080)
        await asyncio.gather(copy(from_client, to_engine), copy(from_engine, to_client))

    await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    iteration = {"maxTokens": 256, "baseMs": 4, "tokenMs": 0.1}
    shape = {"concurrency": 4, "cacheTokens": int(os.environ["CACHE_TOKENS"]), "iteration": iteration}
    with run_engine(shape) as address:
        asyncio.run(relay(int(os.environ["PORT"]), address))
