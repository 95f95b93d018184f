"""Following an HLS stream: reloading its playlist, and feeding its segments to one lasting decoder."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

from yarl import URL

from monitor.sources.client import MOST_PLAYLIST_BYTES, Client, locate, read_all
from monitor.sources.feed import Feed
from monitor.sources.hls.cursor import Due, PlaylistCursor
from monitor.sources.hls.download import Downloader
from monitor.sources.hls.playlist import MediaPlaylist, Rendition, parse
from monitor.sources.hls.rewind import recent_part
from monitor.sources.tracks import TrackChoice
from monitor.sources.transport import RUBBISH, Attempt, Loss, Pieces, SourceError, UndatedAudio

_RELOAD_S = 1  # How late a new segment can be noticed, and so the most that this adds to the error of its time.
_SLICE_BYTES = 1 << 20
_LONG_PLAYLIST_CHARACTERS = 1 << 15  # Longer ones take milliseconds to parse, so other streams must not wait.
_FROZEN = "the HLS playlist has stopped advancing"
_ENDED = "the HLS playlist has ended"


@dataclass(slots=True)
class _Variants:
    """The choice among a variant and its backups, each of which numbers its segments in its own way."""

    turn: int = 0
    """Moves on after a connection that brought no audio."""
    place: int = 0
    cursor: PlaylistCursor | None = None
    """Of the one that was heard last. Any other is joined at its end, and only while it is live."""


async def hls_pieces(attempt: Attempt, client: Client, url: URL, text: str) -> Pieces:
    stream, timebase = attempt.stream, attempt.timebase
    variants: _Variants = attempt.memory.setdefault("hls", _Variants())
    turn, variants.turn = variants.turn, variants.turn + 1
    cursor = variants.cursor or PlaylistCursor(stream.program_date_time)
    playlist, track, place = await _parse(text, cursor, stream.track, turn), stream.track, 0
    base = url
    if isinstance(playlist, Rendition):
        url, track, place = locate(url, playlist.uri), playlist.track, playlist.place
        cursor = cursor if place == variants.place else PlaylistCursor(stream.program_date_time)
        base, playlist = await _load(client, url, cursor)
    if variants.cursor is None:
        variants.place, variants.cursor = place, cursor
    if playlist.ended and place != variants.place:
        raise SourceError(_ENDED)
    cursor.resume(playlist)
    attempt.symptom = _FROZEN
    with Feed(attempt, TrackChoice(stream.programme, track)) as feed:
        player = _Player(attempt, Downloader(attempt, client), feed)
        while True:
            fresh, loaded_at = cursor.due(playlist, attempt.received_at or timebase.now()), timebase.steady()
            attempt.patience_s = playlist.target_s * (2 if cursor.undecided else 1)
            for due in fresh:
                if playlist.ended and not cursor.dated:
                    await timebase.sleep(due.start + due.segment.duration_s - timebase.now())
                try:
                    async for piece in player.play(base, due, newest=due is fresh[-1]):
                        if isinstance(piece, UndatedAudio):
                            variants.turn, variants.place, variants.cursor = turn, place, cursor
                        yield piece
                except SourceError:
                    cursor.done(due)  # The next connection must not stumble over the same segment.
                    raise
                cursor.done(due)
            if playlist.ended:
                raise SourceError(_ENDED)
            # Without stated times, the moment at which the next segment appears must be caught.
            until_next_s = fresh[-1].segment.duration_s - _RELOAD_S if fresh else 0
            rest_s = playlist.target_s / 2 if cursor.dated else until_next_s
            await timebase.sleep(loaded_at + max(rest_s, _RELOAD_S) - timebase.steady())
            try:
                async with asyncio.timeout(stream.timeout_s / 2 / timebase.speed):
                    base, playlist = await _load(client, url, cursor)
            except (SourceError, TimeoutError) as error:  # The next try may succeed before any segment is gone.
                attempt.symptom = f"cannot reload the HLS playlist: {str(error) or 'there is no answer'}"


async def _parse(
    text: str, cursor: PlaylistCursor, track: int | str | None = None, turn: int = 0
) -> Rendition | MediaPlaylist:
    text = recent_part(text, cursor.wanted)
    if len(text) < _LONG_PLAYLIST_CHARACTERS:
        return parse(text, track, turn)
    return await asyncio.to_thread(parse, text, track, turn)


async def _load(client: Client, url: URL, cursor: PlaylistCursor) -> tuple[URL, MediaPlaylist]:
    async with client.get(url) as response:
        data = await read_all(response, MOST_PLAYLIST_BYTES, "the playlist")
    playlist = await _parse(data.decode("utf-8-sig", "replace"), cursor)
    if isinstance(playlist, Rendition):
        raise SourceError("the HLS master playlist points to another")
    return response.url, playlist


class _Player:
    def __init__(self, attempt: Attempt, downloader: Downloader, feed: Feed) -> None:
        self._attempt, self._downloader, self._feed = attempt, downloader, feed
        self._position = 0.0

    async def play(self, base: URL, due: Due, newest: bool) -> Pieces:
        segment, attempt = due.segment, self._attempt
        loss = "HLS segments were gone before they could be fetched" if due.after_loss else None
        try:
            if segment.absent:
                raise SourceError("the sender marks it as a gap")
            data = await self._downloader.segment(base, segment, attempt.stream.timeout_s * (0.75 if newest else 0.5))
        except SourceError as error:
            data, loss = b"", f"an HLS segment is missing: {error}"
        if loss or segment.discontinuous:
            async for block in self._dated(self._feed.drain()):
                yield block
        if loss:
            attempt.symptom = loss
            yield Loss(loss)
        if not data:
            return
        if not self._feed.probing:  # While it is, the next block will start with an earlier segment.
            self._position = due.start
        attempt.symptom = RUBBISH
        for at in range(0, len(data), _SLICE_BYTES):
            async for block in self._dated(self._feed.blocks(data[at : at + _SLICE_BYTES])):
                yield block
        if segment.header:  # FFmpeg's index of an endless MP4 grows for ever, so each segment is a file of its own.
            async for block in self._dated(self._feed.drain()):
                yield block

    async def _dated(self, blocks: AsyncGenerator[UndatedAudio, None]) -> AsyncGenerator[UndatedAudio, None]:
        async for block in blocks:
            yield replace(block, stated_start=self._position - block.held_s)
            self._position += block.duration_s
            self._attempt.symptom = _FROZEN
