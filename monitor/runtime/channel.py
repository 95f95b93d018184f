"""The channel between the pool and a worker, which carries commands one way and reports the other."""

import asyncio
import socket
from typing import Any, Generic, Self, TypeVar

import msgspec
import numpy as np

from monitor.base.secrets import plain, typed
from monitor.config import Config
from monitor.config.streams import StreamConfig
from monitor.pipeline.messages import Message

T = TypeVar("T")


class Setup(msgspec.Struct, tag=True):
    """The first command, which gives a worker its config."""

    config: Config


class Listen(msgspec.Struct, tag=True):
    """Start a stream, in place of any that has its name."""

    stream: StreamConfig


class Drop(msgspec.Struct, tag=True):
    name: str
    cause: str


WorkerCommand = Setup | Listen | Drop


class WorkerReport(msgspec.Struct):
    """A worker sends one as soon as it is ready, then every few seconds at least."""

    messages: list[Message]
    load: float
    generation: int
    """The generation of the catalogue that it matches against."""


def sendable(value: object) -> object:
    """msgspec's `enc_hook` for messages. It reveals secrets, and turns numpy scalars into Python's."""
    return value.item() if isinstance(value, np.generic) else plain(value)


class WorkerChannel(Generic[T]):
    """One end of a socket pair. Iterating gives what arrives, until the other end finishes or dies."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, arriving: Any) -> None:
        self._reader = reader
        self._writer = writer
        writer.transport.set_write_buffer_limits(0)
        self._decoder = msgspec.msgpack.Decoder(arriving, dec_hook=typed)

    @classmethod
    async def open(cls, end: socket.socket, arriving: Any) -> Self:
        return cls(*await asyncio.open_unix_connection(sock=end), arriving)

    def send(self, item: WorkerCommand | WorkerReport) -> None:
        if not self._writer.is_closing():
            frame = msgspec.msgpack.encode(item, enc_hook=sendable)
            self._writer.write(len(frame).to_bytes(4) + frame)

    @property
    def is_flushed(self) -> bool:
        """Whether all that was sent has left this process."""
        return not self._writer.transport.get_write_buffer_size()

    async def flush(self) -> None:
        """Wait until all that was sent has left this process. Raises `ConnectionError` if the other end is dead."""
        await self._writer.drain()

    def finish(self) -> None:
        """Send no more, but go on receiving."""
        if not self._writer.is_closing():
            self._writer.write_eof()

    async def close(self) -> None:
        """Raises `ConnectionError` if the other end died first."""
        self._writer.close()
        await self._writer.wait_closed()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        try:
            frame = await self._reader.readexactly(int.from_bytes(await self._reader.readexactly(4)))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise StopAsyncIteration from None
        item: T = self._decoder.decode(frame)
        return item
