"""Loading the media playlist of an HLS stream: choosing a variant that answers, and renewing its address."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus

from yarl import URL

from monitor.sources.client import Client, Document, StatusError, locate
from monitor.sources.hls.cursor import PlaylistCursor
from monitor.sources.hls.playlist import MasterPlaylist, MediaPlaylist, MediaSegment, parse
from monitor.sources.hls.rewind import recent_part
from monitor.sources.transport import Attempt, SourceError

ENDED = "the HLS playlist has ended"

_LONG_PLAYLIST_CHARACTERS = 1 << 15  # Longer ones take milliseconds to parse, so other streams must not wait.

Reopen = Callable[[], Awaitable[Document]]
"""Fetches the stream's first playlist again, by way of the address in the config."""


async def read_playlist(
    document: Document, wanted: int | None = None, track: int | str | None = None, master: MasterPlaylist | None = None
) -> MasterPlaylist | MediaPlaylist:
    """Of a long media playlist, only the part from about the segment numbered `wanted` is read."""
    text = recent_part(document.text, wanted)
    arguments = text, track, document.url.raw_query_string, master
    return parse(*arguments) if len(text) < _LONG_PLAYLIST_CHARACTERS else await asyncio.to_thread(parse, *arguments)


@dataclass(slots=True)
class _History:
    """What one connection tells the next about the variants, each of which may number its segments in its own way."""

    turn: int = 0
    """The variant to try first. It moves on past each one that brings no audio."""
    place: int = 0
    """The variant that was heard last."""
    cursor: PlaylistCursor | None = None
    """The position in that variant. Any other is joined at its end, and only while it is live."""


class PlaylistLoader:
    """Holds the latest copy of the media playlist that one connection follows. Call `open` first."""

    playlist: MediaPlaylist
    base: URL
    """The address that this copy came from, after redirections."""
    cursor: PlaylistCursor

    def __init__(self, attempt: Attempt, client: Client, reopen: Reopen) -> None:
        self._attempt, self._client, self._reopen = attempt, client, reopen
        self._history: _History = attempt.memory.setdefault("hls", _History())
        self._master: MasterPlaylist | None = None
        self._url = URL()
        self._place = 0
        self._renumbered = False
        self.track = attempt.stream.track
        """What is still to be chosen inside the segments."""

    async def open(self, first: Document) -> None:
        history = self._history
        playlist = await read_playlist(first, history.cursor.wanted if history.cursor else None, self.track)
        if isinstance(playlist, MasterPlaylist):
            await self._open_a_variant(first.url, playlist)
        else:
            self._choose(0)
            self._url, self.base, self.playlist = first.url, first.url, playlist
        if history.cursor is None:
            history.place, history.cursor = self._place, self.cursor
        self.cursor.resume(self.playlist)

    def note_audio(self) -> None:
        """This variant works, so the next connection goes on with it."""
        self._history.turn = self._history.place = self._place
        self._history.cursor = self.cursor

    async def reload(self) -> None:
        """A server that turns the request down has probably let its token expire, so the address is renewed at once."""
        try:
            async with self._patience():
                await self._load()
        except StatusError as error:
            if error.status >= HTTPStatus.TOO_MANY_REQUESTS:  # The server is in trouble, and needs no more requests.
                raise
            async with self._patience():
                await self.renew()

    async def renew(self) -> None:
        """Load the same variant by way of the address in the config, which hands out fresh tokens and cookies."""
        first = await self._reopen()
        playlist = await read_playlist(first, self.cursor.wanted, self._attempt.stream.track)
        if isinstance(playlist, MediaPlaylist):
            self._url, self.base, self.playlist = first.url, first.url, playlist
        elif self._master and len(playlist.renditions) == len(self._master.renditions):
            await self._load_variant(first.url, playlist)
        else:
            self._renumbered = True
        self._renumbered |= self.cursor.is_beyond(self.playlist)

    def check_session(self) -> None:
        """Raises `SourceError` if a renewal has led to other segments, which may be a new listener's greeting."""
        if self._renumbered:
            raise SourceError("the HLS session has expired, and the server has begun another")

    def latest(self, segment: MediaSegment) -> tuple[URL, MediaSegment]:
        """The base address and the segment as the latest copy has them, which may be with a newer token."""
        self.check_session()
        return self.base, next((each for each in self.playlist.segments if each.sequence == segment.sequence), segment)

    async def _open_a_variant(self, url: URL, master: MasterPlaylist) -> None:
        history, count, failures = self._history, len(master.renditions), []
        for _ in range(count):
            self._choose(history.turn % count)
            history.turn = self._place + 1
            try:
                async with self._patience() if count > 1 else asyncio.timeout(None):
                    await self._load_variant(url, master)
                if self.playlist.ended and history.cursor not in (None, self.cursor):
                    raise SourceError(ENDED)
                return
            except (SourceError, TimeoutError) as error:
                failures.append(str(error) or "there is no answer")
        raise SourceError(failures[0])

    def _choose(self, place: int) -> None:
        known = self._history.cursor if place == self._history.place else None
        self._place, self.cursor = place, known or PlaylistCursor(self._attempt.stream.program_date_time)

    async def _load_variant(self, url: URL, master: MasterPlaylist) -> None:
        rendition = master.renditions[self._place]
        self._master, self._url, self.track = master, locate(url, rendition.uri), rendition.track
        await self._load()

    async def _load(self) -> None:
        document = await self._client.document(self._url)
        playlist = await read_playlist(document, self.cursor.wanted, master=self._master)
        if isinstance(playlist, MasterPlaylist):
            raise SourceError("the HLS master playlist points to another")
        self.base, self.playlist = document.url, playlist

    def _patience(self) -> asyncio.Timeout:
        return asyncio.timeout(self._attempt.stream.timeout_s / 2 / self._attempt.timebase.speed)
