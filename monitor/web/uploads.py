"""Receiving a file, as the whole body or in a form, into a temporary file that lasts as long as its request."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Annotated

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import HttpProcessingError
from msgspec import Meta

from monitor.web.backend import Backend
from monitor.web.problems import Problem
from monitor.web.scratch import check_room
from store.errors import AirtallyError

_CHUNK_BYTES = 1 << 18
_PATIENCE_S = 60
_MOST_FIELDS = 100
_MOST_FIELD_BYTES = 1 << 17
_MOST_NAME_BYTES = 256


Filename = Annotated[str, Meta(description="What to call the file, if no form does.")]


@dataclass(frozen=True, slots=True)
class Upload:
    path: Path
    name: str
    """What the user calls the file, if anything, without its folders."""
    fields: list[tuple[str, str]]
    """The query's parameters, then the form's other fields."""


@asynccontextmanager
async def received(request: web.Request, backend: Backend) -> AsyncIterator[Upload]:
    most_mb = backend.daemon.config.http.max_upload_mb
    _check_size(request.content_length or 0, most_mb)
    async with backend.uploads:
        with tempfile.TemporaryDirectory(prefix="airtally-upload-") as folder:
            fields, name, path = list(request.query.items()), "", Path(folder, "upload")
            with await asyncio.to_thread(path.open, "wb") as file:
                if request.content_type == "multipart/form-data":
                    name = await _read_form(request, fields, partial(_copy, file=file, most_mb=most_mb))
                else:
                    await _copy(request.content.read, file, most_mb)
                if not file.tell():
                    raise Problem(400, "the file is missing or empty")
            name = PureWindowsPath(dict(fields).get("filename") or name).name
            if name.isprintable() and name.strip(".") and len(name.encode()) < _MOST_NAME_BYTES:
                path = await asyncio.to_thread(path.rename, path.with_name(name))  # Messages quote this path.
            try:
                yield Upload(path, name, fields)
            except AirtallyError as error:
                raise type(error)(str(error).replace(f"{folder}/", "")) from None


_Read = Callable[[int], Awaitable[bytes]]


async def _read_form(
    request: web.Request, fields: list[tuple[str, str]], save: Callable[[_Read], Awaitable[None]]
) -> str:
    names: list[str] = []
    try:
        async for part in await request.multipart():
            if not isinstance(part, BodyPartReader) or len(fields) > _MOST_FIELDS:
                raise Problem(400, f"the form is nested, or has over {_MOST_FIELDS} fields")
            if part.name != "file":
                fields.append((_text(part.name or ""), await _field(part)))
            elif names:
                raise Problem(400, "send one file a request")
            else:
                names.append(_text(part.filename or ""))
                await save(part.read_chunk)
    except (ValueError, AssertionError, HttpProcessingError):
        raise Problem(400, "the form is cut off, or its text is not UTF-8") from None
    return "".join(names)


async def _field(part: BodyPartReader) -> str:
    value = b""
    while chunk := await part.read_chunk():
        value += chunk
        if len(value) > _MOST_FIELD_BYTES:
            raise Problem(413, f"the field {part.name!r} is too long: a file goes in the field 'file'")
    return value.decode()


def _text(header: str) -> str:
    return header.encode(errors="replace").decode()


async def _copy(read: _Read, file: IO[bytes], most_mb: int) -> None:
    try:
        async with asyncio.timeout(_PATIENCE_S) as deadline:
            while chunk := await read(_CHUNK_BYTES):
                _check_size(file.tell() + len(chunk), most_mb)
                await asyncio.to_thread(_append, file, chunk)
                deadline.reschedule(asyncio.get_running_loop().time() + _PATIENCE_S)
    except TimeoutError:
        raise Problem(408, f"nothing of the file arrived for {_PATIENCE_S} s") from None


def _check_size(size_bytes: int, most_mb: int) -> None:
    if size_bytes > most_mb * 1_000_000:
        raise Problem(413, f"the file is larger than the limit of {most_mb} MB, which is [http] max_upload_mb")


def _append(file: IO[bytes], chunk: bytes) -> None:
    check_room()
    file.write(chunk)
    file.flush()
