"""Sending what a job writes, while it writes it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import aclosing
from itertools import chain

from aiohttp import web

from monitor.sheets.tabular import BYTE_ORDER_MARK, Format, Row, render
from monitor.web.backend import Backend

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "json": "application/json",
    "table": "text/plain",
    "html": "text/html",
}
_PRINTABLE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


def encoded(rows: Iterable[Row], columns: Sequence[str], format: Format) -> Iterator[bytes]:
    pieces = render(rows, columns, format)
    first = (BYTE_ORDER_MARK if format == "csv" else "") + next(pieces, "")
    return map(str.encode, chain([first], pieces))


async def download(
    request: web.Request, backend: Backend, job: Callable[[], Iterable[bytes]], name: str, format: str
) -> web.StreamResponse:
    """The answer begins with the job's first piece, so a job that fails before then gets a proper error."""
    response = web.StreamResponse(headers={"Content-Type": f"{MEDIA_TYPES[format]}; charset=utf-8"})
    if format in ("csv", "jsonl"):
        response.headers["Content-Disposition"] = f'attachment; filename="{name}.{format}"'
    if format == "html":
        response.headers["Content-Security-Policy"] = _PRINTABLE_POLICY
    async with aclosing(backend.jobs.stream(job)) as pieces:
        async for piece in pieces:
            await response.prepare(request)
            await response.write(piece)
    return response
