"""A function of the sandbox's cloud, with a bill and a mood of its own."""

import asyncio

from aiohttp import web

from tests.faults import model
from tools.sandbox.bill import CallPrice
from tools.sandbox.functions import Function, FunctionType

# Short, so that keeping it warm shows on the bill within seconds.
IDLE_SECONDS = 6
COLD_SECONDS = 3


class Endpoint:
    def __init__(self, cloud, name, bill, price_per_second):
        self.mood = "well"
        self.headers = []  # Of every call.
        self._next_mood = "well"
        kind = FunctionType(name, CallPrice(price_per_second, 0), COLD_SECONDS, IDLE_SECONDS, 32, 0)
        self._function = Function(kind, cloud.serve(self._run), cloud.session, bill, cloud.journal)
        self._cloud = cloud
        self.url = cloud.serve(self._receive)

    def turn(self, mood):
        """Stays well until a client's request comes, so that one meets `mood` before any warm-up does."""
        self.mood, self._next_mood = "well", mood
        self._cloud.wait_for(f"a request to meet {mood}", lambda: self.mood == mood, timeout=180)

    async def _receive(self, request):
        """What the platform does, at no charge."""
        if "Spillway-Warm-Up" not in request.headers:
            self.mood = self._next_mood
        self.headers.append(request.headers)
        quoted = f"{request.raw_path} {dict(request.headers)} {await request.text()}"
        match self.mood:
            case "down":
                request.transport.close()
                return web.Response()
            case "throttling":
                return web.Response(status=429)
            case "gone":
                return web.Response(status=404, text="no such function")
            case "not-http":
                request.transport.write(quoted.encode() + b"\r\n\r\n")
                request.transport.close()
                return web.Response()
            case int(status):
                headers = {"X-Amzn-ErrorType": "Quoting"} if status != 200 else {}
                return web.json_response({"message": quoted}, status=status, headers=headers)
        return await self._function.handle(request)

    async def _run(self, request):
        """What an instance does, which is billed."""
        body = await request.read()
        await asyncio.sleep(20 * model.SECONDS if self.mood == "slow" else model.SECONDS)
        match self.mood:
            case "failing":
                return web.json_response({"error": "the model is not loaded"}, status=500)
            case "web-page":
                return web.Response(text="<html>Welcome!</html>", content_type="text/html")
            case "other-json":
                return web.json_response({"message": "Hello, world"})
        return web.json_response(model.answer(body) if body else {})
