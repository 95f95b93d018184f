"""Asking one node a question, whose answer may be long or slow in coming."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import nats.errors
import structlog
from nats.aio.client import Client
from nats.aio.msg import Msg

from monitor.cluster import protocol
from monitor.cluster.link import FAILURES, explain
from store.errors import AirtallyError

log = structlog.get_logger()

# An answer is a row of messages, each of which begins with one of these.
_PART, _END, _FAILED = b"+", b".", b"!"
_PART_BYTES = protocol.MOST_BYTES // 2
_WORKING_S = 1.0
_SILENCE_S = 8.0


async def call(client: Client, subject: str, question: object, kind: Any) -> Any:
    """Raises `AirtallyError` with what went wrong at the other end, or if that falls silent."""
    parts = []
    try:
        inbox = await client.subscribe(client.new_inbox())
        try:
            await client.publish(subject, protocol.encode(question), reply=inbox.subject)
            while (data := (await inbox.next_msg(_SILENCE_S)).data).startswith(_PART):
                parts.append(data[1:])
        finally:
            await inbox.unsubscribe()
    except (nats.errors.Error, TimeoutError) as error:
        raise AirtallyError(explain(error)) from None
    except asyncio.CancelledError:
        if client.is_closed and not ((task := asyncio.current_task()) and task.cancelling()):
            raise AirtallyError(
                "the connection to NATS was lost"
            ) from None  # The client cancels its waits as it closes.
        raise
    if data != _END:
        raise AirtallyError(data[1:].decode(errors="replace") or "it is not connected")
    return await asyncio.to_thread(protocol.decode, b"".join(parts), kind)


async def answer_calls(client: Client, subject: str, kind: Any, answer: Callable[[Any], Awaitable[object]]) -> NoReturn:
    async with asyncio.TaskGroup() as tasks:
        questions = await client.subscribe(subject)
        while True:
            tasks.create_task(_respond(await questions.next_msg(None), kind, answer))


async def _respond(message: Msg, kind: Any, answer: Callable[[Any], Awaitable[object]]) -> None:
    async def work() -> bytes:
        return await asyncio.to_thread(protocol.encode, await answer(protocol.decode(message.data, kind)))

    working = asyncio.create_task(work())
    try:
        with contextlib.suppress(*FAILURES):  # The caller times out if the answer cannot be sent.
            while not (await asyncio.wait([working], timeout=_WORKING_S))[0]:
                await message.respond(_PART)
            if error := working.exception():
                if not isinstance(error, FAILURES):
                    log.error("internal error in answering a question", exc_info=error)
                await message.respond(_FAILED + explain(error).encode(errors="replace"))
                return
            for start in range(0, len(data := working.result()), _PART_BYTES):
                await message.respond(_PART + data[start : start + _PART_BYTES])
            await message.respond(_END)
    finally:
        working.cancel()
