"""Audio over HTTP: Icecast and SHOUTcast, reached directly or through playlists, and the way in to HLS."""

import asyncio
from contextlib import aclosing
from functools import partial

import aiohttp
from yarl import URL

from monitor.sources import playlists
from monitor.sources.client import Client, Document, locate, read_document
from monitor.sources.feed import Feed
from monitor.sources.hls.follower import hls_pieces
from monitor.sources.icy import IcySplitter
from monitor.sources.transport import STALLED, Attempt, Pieces, SourceError

_MOST_NESTED = 3
_MORE_WAITS_BYTES = 48 << 10  # A read this large may have been cut short by the socket's buffer.
_FILE = "the address gives a file, not a live stream, and it has been heard to its end"


async def http_pieces(attempt: Attempt) -> Pieces:
    async with Client(attempt) as client, aclosing(_follow(attempt, client, client.url, ())) as pieces:
        async for piece in pieces:
            yield piece


async def _follow(attempt: Attempt, client: Client, url: URL, route: tuple[int, ...]) -> Pieces:
    """`route` holds the place of the entry that was taken in each link on the way to `url`."""
    async with client.get(url, {"Icy-MetaData": "1", "Accept-Encoding": "identity"}) as response:
        attempt.symptom, head = "the server answers, but sends nothing", b""
        while len(head) < playlists.HEAD_BYTES and (more := await response.content.readany()):
            head += more
        if playlists.is_playlist(head, response.content_type, response.url.suffix.lower()):
            attempt.symptom = "the playlist never ends"
            document = await read_document(response, head)
            if playlists.is_hls(document.text):
                source = hls_pieces(attempt, client, document, partial(_retrace, client, route))
            else:
                source = _entries(attempt, client, document, route)
        else:
            source = _stream(attempt, response, head)
        async with aclosing(source) as pieces:
            async for piece in pieces:
                yield piece


async def _retrace(client: Client, route: tuple[int, ...]) -> Document:
    """Fetch the playlist at the end of a route again, and every link on the way, since any may hand out a token."""
    document = await client.document(client.url)
    for place in route:
        entries = playlists.entries(document.text)
        document = await client.document(locate(document.url, entries[place % len(entries)]))
    return document


async def _entries(attempt: Attempt, client: Client, link: Document, route: tuple[int, ...]) -> Pieces:
    """Play the first entry that gives audio. The next attempt starts after it, in case it was only a pre-roll."""
    entries, depth = playlists.entries(link.text), len(route)
    if depth == _MOST_NESTED:
        raise SourceError(f"playlists are nested more than {_MOST_NESTED} deep")
    for left in reversed(range(len(entries))):
        turn = attempt.memory[f"entry {depth}"] = attempt.memory.get(f"entry {depth}", -1) + 1
        heard = False
        try:
            url = locate(link.url, entries[place := turn % len(entries)])
            async with aclosing(_follow(attempt, client, url, (*route, place))) as pieces:
                async for piece in pieces:
                    heard = True
                    yield piece
        except SourceError:
            if heard or not left or depth:  # Only the outermost list is gone through, or tries would multiply.
                raise


async def _stream(attempt: Attempt, response: aiohttp.ClientResponse, data: bytes) -> Pieces:
    file = (response.url.path, response.content_length, hash(data[: playlists.HEAD_BYTES]))
    if attempt.memory.get("file") == file:
        raise SourceError(_FILE)
    interval = response.headers.get("icy-metaint", "").strip()
    splitter = IcySplitter(int(interval[:12]) if interval.isdecimal() else 0, attempt.stream.title_encoding)
    attempt.symptom = STALLED
    with Feed(attempt) as feed:
        while data:
            for part in splitter.split(data):
                if isinstance(part, str):
                    feed.decoder.title = part
                elif part:
                    async for block in feed.blocks(part):
                        yield block
            await _rest(attempt, response, briefly=len(data) >= _MORE_WAITS_BYTES)
            data = await response.content.readany()
        async for block in feed.drain():
            yield block
    if response.content_length:
        attempt.memory["file"] = file
        raise SourceError(_FILE)
    raise SourceError("the server closed the connection")


async def _rest(attempt: Attempt, response: aiohttp.ClientResponse, briefly: bool) -> None:
    """Leave what arrives to the kernel for a while. Waking for every packet would cost as much as decoding."""
    transport = response.connection.transport if response.connection else None
    if briefly or transport is None or not transport.is_reading():
        await asyncio.sleep(0)
        return
    transport.pause_reading()
    try:
        await attempt.next_poll()
    finally:
        if not transport.is_closing():
            transport.resume_reading()
