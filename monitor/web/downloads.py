"""Sending what a job writes, while it writes it.

The job writes into a temporary file at its own pace, and the client reads from that file. So a slow client holds
neither one of the few job processes nor a snapshot of the journal.
"""

import asyncio
import os
import tempfile
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from contextlib import aclosing
from itertools import chain
from typing import IO

from aiohttp import web

from monitor.base.task_groups import ungrouped
from monitor.sheets.tabular import BYTE_ORDER_MARK, Format, Row, render
from monitor.web.backend import Backend
from monitor.web.file_names import disposition
from monitor.web.problems import Problem
from monitor.web.scratch import check_room

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "json": "application/json",
    "table": "text/plain",
    "html": "text/html",
}
_PRINTABLE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_CHUNK_BYTES = 1 << 16
_UNCHECKED_BYTES = 1 << 20  # A small report is still sent when the temporary folder is nearly full.
_STALLED_S = 60.0  # A client that takes no chunk for this long is cut off, which frees its file.


def encoded(rows: Iterable[Row], columns: Sequence[str], format: Format, separator: str = ",") -> Iterator[bytes]:
    pieces = render(rows, columns, format, separator)
    first = (BYTE_ORDER_MARK if format == "csv" else "") + next(pieces, "")
    return map(str.encode, chain([first], pieces))


async def download(
    request: web.Request, backend: Backend, job: Callable[[], Iterable[bytes]], name: str, format: str
) -> web.StreamResponse:
    """The answer begins with the job's first piece, so a job that fails before then gets a proper error."""
    response = web.StreamResponse(headers={"Content-Type": f"{MEDIA_TYPES[format]}; charset=utf-8"})
    if format in ("csv", "jsonl"):
        response.headers["Content-Disposition"] = disposition("attachment", f"{name}.{format}")
    if format == "html":
        response.headers["Content-Security-Policy"] = _PRINTABLE_POLICY
    await relay(backend.jobs.stream(job), request, response)
    return response


async def relay(pieces: AsyncGenerator[bytes, None], request: web.Request, response: web.StreamResponse) -> None:
    """Send the pieces as the body of a response. They are taken as fast as they come, however the client reads."""
    with tempfile.TemporaryFile() as file, ungrouped():
        sizes: asyncio.Queue[int | None] = asyncio.Queue()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_store(pieces, file, sizes))
            sent = 0
            while (size := await sizes.get()) is not None:
                await response.prepare(request)
                while sent < size:
                    chunk = await asyncio.to_thread(os.pread, file.fileno(), min(_CHUNK_BYTES, size - sent), sent)
                    await _send(response, chunk)
                    sent += len(chunk)


async def _store(pieces: AsyncGenerator[bytes, None], file: IO[bytes], sizes: asyncio.Queue[int | None]) -> None:
    """Put the file's size into `sizes` after each piece, and None at the end."""
    async with aclosing(pieces):
        async for piece in pieces:
            sizes.put_nowait(await asyncio.to_thread(_append, file, piece))
    sizes.put_nowait(None)


def _append(file: IO[bytes], piece: bytes) -> int:
    if file.tell() > _UNCHECKED_BYTES:
        check_room()
    file.write(piece)
    file.flush()
    return file.tell()


async def _send(response: web.StreamResponse, chunk: bytes) -> None:
    try:
        async with asyncio.timeout(_STALLED_S):
            await response.write(chunk)
    except TimeoutError:
        raise Problem(408, "the client stopped reading") from None
