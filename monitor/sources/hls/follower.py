"""Following an HLS stream: reloading its playlist, and feeding its segments to one lasting decoder."""

from collections.abc import AsyncGenerator
from dataclasses import replace

from monitor.sources import id3
from monitor.sources.client import Client, Document
from monitor.sources.feed import Feed
from monitor.sources.hls.breaks import Breaks
from monitor.sources.hls.cursor import Due
from monitor.sources.hls.download import Downloader
from monitor.sources.hls.loading import ENDED, PlaylistLoader, Reopen
from monitor.sources.tracks import TrackChoice
from monitor.sources.transport import RUBBISH, Attempt, Loss, Pieces, SourceError, UndatedAudio

_POLL_S = 1  # How late an undated segment can be noticed, and so the most that this adds to the error of its time.
_EARLY_EVERY = 4  # One undated segment in so many is looked for a poll early, in case the sender has become prompter.
_SLICE_BYTES = 1 << 20
_TOUCH_S = 0.25  # A block that reaches no further than this into a break is still heard.
_FROZEN = "the HLS playlist has stopped advancing"
_INTERSTITIAL = "an HLS interstitial, which each player fetches from elsewhere, replaces the programme"


async def hls_pieces(attempt: Attempt, client: Client, first: Document, reopen: Reopen) -> Pieces:
    timebase, loader = attempt.timebase, PlaylistLoader(attempt, client, reopen)
    await loader.open(first)
    cursor, attempt.symptom = loader.cursor, _FROZEN
    with Feed(attempt, TrackChoice(attempt.stream.programme, loader.track)) as feed:
        player = _Player(attempt, client, loader, feed)
        while True:
            playlist, loaded_at = loader.playlist, timebase.steady()
            now = attempt.received_at or timebase.now()
            fresh = cursor.due(playlist, now)
            # A segment that one reload just misses is found half an interval later.
            missed_s = 1.5 * playlist.reload_s - attempt.stream.timeout_s / 2
            attempt.patience_s = max(playlist.target_s * (2 if cursor.undecided else 1), missed_s)
            for due in fresh:
                if playlist.ended and not cursor.dated:
                    await timebase.sleep(due.start + due.segment.duration_s - timebase.now())
                try:
                    async for piece in player.play(due, newest=due is fresh[-1]):
                        if isinstance(piece, UndatedAudio):
                            loader.note_audio()
                        yield piece
                except SourceError:
                    cursor.done(due)  # The next connection must not stumble over the same segment.
                    raise
                cursor.done(due)
            if playlist.ended:
                raise SourceError(ENDED)
            if cursor.dated:  # These are the waits of RFC 8216, section 6.3.4.
                wait_s = playlist.reload_s if fresh else playlist.reload_s / 2
            elif fresh:  # Only the moment at which the next segment appears can tell its time.
                last = fresh[-1].segment
                wait_s = cursor.appeared_at + last.duration_s - now - _POLL_S * (last.sequence % _EARLY_EVERY == 0)
            else:
                wait_s = _POLL_S
            await timebase.sleep(loaded_at + max(wait_s, _POLL_S) - timebase.steady())
            try:
                await loader.reload()
            except (SourceError, TimeoutError) as error:  # The next try may succeed before any segment is gone.
                attempt.symptom = f"cannot reload the HLS playlist: {str(error) or 'there is no answer'}"
            loader.check_session()


class _Player:
    """Turns the segments that are due into blocks of audio with their times, or into losses."""

    def __init__(self, attempt: Attempt, client: Client, loader: PlaylistLoader, feed: Feed) -> None:
        self._attempt, self._loader, self._feed = attempt, loader, feed
        self._downloader, self._breaks = Downloader(attempt, client, loader), Breaks(attempt, client)
        self._position = 0.0
        self._replaced: list[tuple[float, float]] = []

    async def play(self, due: Due, newest: bool) -> Pieces:
        segment, attempt, loss = due.segment, self._attempt, due.loss
        breaks = await self._breaks.during(segment, self._loader.playlist.interstitials, self._loader.base)
        self._replaced = [(due.start + start_s, due.start + end_s) for start_s, end_s in breaks]
        self._feed.decoder.fine = bool(breaks)
        try:
            if segment.absent:
                raise SourceError("the sender marks it as a gap")
            header, data = await self._downloader.segment(segment, attempt.stream.timeout_s * (0.75 if newest else 0.5))
        except SourceError as error:
            header, data, loss = b"", b"", f"an HLS segment is missing: {error}"
        self._loader.check_session()
        if loss or segment.discontinuous:
            async for block in self._dated(self._feed.drain()):
                yield block
        if loss:
            attempt.symptom = loss
            yield Loss(loss)
        data, title = id3.untagged(data)
        if not (data := header + data):
            return
        if title is not None:
            self._feed.decoder.title = title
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
            start, end = self._position, self._position + block.duration_s
            touch_s = min(_TOUCH_S, block.duration_s / 2)
            replaced = any(start + touch_s < until and end - touch_s > since for since, until in self._replaced)
            yield replace(block, stated_start=start - block.held_s, replaced=_INTERSTITIAL if replaced else None)
            self._position = end
            self._attempt.symptom = _FROZEN
