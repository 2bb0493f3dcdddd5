"""Startup, readiness and liveness probes."""

import asyncio
from collections.abc import AsyncIterator

import aiohttp

from tools.sandbox.api import Json
from tools.sandbox.images import CannotStart
from tools.sandbox.objects import port_number


def require_supported(container: Json) -> None:
    for kind in ("startupProbe", "readinessProbe", "livenessProbe"):
        if kind in container and not container[kind].keys() & {"httpGet", "tcpSocket"}:
            raise CannotStart(
                "CreateContainerConfigError", f"the sandbox's {kind} needs httpGet or tcpSocket"
            )


async def verdicts(probe: Json, container: Json, address: str) -> AsyncIterator[bool]:
    """Probes for ever, yielding the result whenever it has repeated as often as its threshold asks."""
    await asyncio.sleep(probe.get("initialDelaySeconds", 0))
    last, repeats = None, 0
    while True:
        passed = await _passes(probe, container, address)
        last, repeats = passed, repeats + 1 if passed == last else 1
        if repeats >= probe["successThreshold" if passed else "failureThreshold"]:
            yield passed
        await asyncio.sleep(probe["periodSeconds"])


async def _passes(probe: Json, container: Json, address: str) -> bool:
    action = probe.get("httpGet") or probe["tcpSocket"]
    port = port_number(action["port"], container)
    if port is None:
        return False
    try:
        async with asyncio.timeout(probe["timeoutSeconds"]):
            if "httpGet" in probe:
                url = f"http://{address}:{port}/{action['path'].removeprefix('/')}"
                async with aiohttp.request("GET", url, allow_redirects=False) as response:
                    return response.ok
            _, writer = await asyncio.open_connection(address, port)
            writer.close()
            return True
    except (OSError, aiohttp.ClientError):
        return False
