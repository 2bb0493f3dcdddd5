"""Chats through the `openai` client."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import dataclass

import openai

TOPICS = ("rivers", "bread", "bridges", "owls", "clocks", "volcanoes", "chess", "tides", "paper", "comets")
MOST_TOKENS = 30  # As inference-perf asks for, so that the two clients' chats are the same work.


@dataclass(frozen=True)
class Chat:
    failure: str = ""
    tokens: int = 0
    spilled: bool = False


async def chat(client: openai.AsyncOpenAI, question: str) -> Chat:
    text, tokens = "", 0
    try:
        stream = await client.chat.completions.create(
            model="chat",
            messages=[{"role": "user", "content": question}],
            max_tokens=MOST_TOKENS,
            stream=True,
            stream_options={"include_usage": True},
        )
        async for chunk in stream:
            if chunk.choices:
                text += chunk.choices[0].delta.content or ""
            if chunk.usage:
                tokens = chunk.usage.completion_tokens
    except openai.APIError as error:
        return Chat(failure=str(error))
    if not text:
        return Chat(failure="the answer had no text")
    return Chat(tokens=tokens, spilled=stream.response.headers.get("Spillway-Tier") == "serverless")


def send(url: str, gaps: Sequence[float], key: str = "unused") -> list[Chat]:
    """Begins a chat after each gap, in seconds, whether or not the earlier ones have ended."""

    async def send_all() -> list[Chat]:
        async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0) as client:
            chats = []
            for gap in gaps:
                await asyncio.sleep(gap)
                first, second = random.sample(TOPICS, 2)
                question = f"Write a long story about {first} and {second}."
                chats.append(asyncio.create_task(chat(client, question)))
            return await asyncio.gather(*chats)

    return asyncio.run(send_all())
