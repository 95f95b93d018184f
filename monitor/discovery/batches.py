"""The air that is yet to be compared, in batches that fit in memory, and its words as a query."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from monitor.archive.words import FRAME_S, Codes, frame_at
from monitor.pipeline.air_questions import WordsQuestion
from monitor.pipeline.air_store import AirStore
from monitor.repeats.query import LONGEST_FOLLOWED_S, Match, Query, QueryBuilder, Windows, contour_keys
from store.intervals import Interval, gaps, merged, within

_LIVE_S = 120.0  # A stream whose air ends this near to now is taken to go on.
_UNSETTLED_S = 12.0  # The latest air of such a stream has no words yet, and its plays are not all known.
_RECENT_S = 6 * 3600.0  # Reading so much for each new minute costs a tenth of decoding that minute.
_TOUCHING_S = 3.0
_PIECE_S = 3600.0
_BATCH_NEW_S, _BATCH_ALL_S = 6 * 3600.0, 64 * 3600.0  # A batch then takes about 300 MB.


class Place(NamedTuple):
    """A stretch of one stream."""

    stream: str
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def overlap_s(self, other: "Place") -> float:
        return max(0.0, min(self.end, other.end) - max(self.start, other.start)) if other.stream == self.stream else 0.0


@dataclass(frozen=True, slots=True)
class Pair:
    """Two stretches with the same audio. `here` lies in the batch."""

    here: Place
    there: Place
    lag_s: float
    """How much later `there` is, on average."""
    difference: float

    def there_at(self, instant: float) -> float:
        """The instant in `there` that answers to one in `here`."""
        return self.there.start + (instant - self.here.start) * self.there.seconds / self.here.seconds

    def here_at(self, instant: float) -> float:
        return self.here.start + (instant - self.there.start) * self.here.seconds / self.there.seconds

    def meets(self, other: "Pair") -> bool:
        """Whether each of its sides overlaps that side of another pair."""
        return bool(self.here.overlap_s(other.here) and self.there.overlap_s(other.there))

    def swapped(self) -> "Pair":
        return Pair(self.there, self.here, -self.lag_s, self.difference)

    def part(self, start: float, end: float) -> "Pair":
        """The part between two instants of `here`."""
        there = Place(self.there.stream, self.there_at(start), self.there_at(end))
        return Pair(Place(self.here.stream, start, end), there, self.lag_s, self.difference)


class HeldAir:
    """The air of all streams at one moment, without what is too fresh to compare."""

    def __init__(self, air: AirStore, streams: Iterable[str], now: float) -> None:
        self.windows: Windows = {}
        self._frontiers: dict[str, float] = {}
        for stream in streams:
            if spans := air.spans(stream):
                self._frontiers[stream] = spans[-1].end - _UNSETTLED_S if spans[-1].end > now - _LIVE_S else inf
                self.windows[stream] = within(spans, 0, self._frontiers[stream])
        self.recent = {stream: within(spans, now - _RECENT_S, inf) for stream, spans in self.windows.items()}

    def may_go_on(self, place: Place) -> bool:
        """Whether it reaches the end of a live stream's air, so that its own end is not known yet."""
        return place.end > self._frontiers.get(place.stream, inf) - _TOUCHING_S

    def batches(self, done: Callable[[str], list[Interval]]) -> Iterator[list[Place]]:
        """The air that is not done, the latest first."""
        pieces = []
        for stream, spans in self.windows.items():
            compared = done(stream)
            for start, end in (gap for span in spans for gap in gaps(compared, *span)):
                steps = range(ceil((end - start) / _PIECE_S))
                pieces += [Place(stream, max(start, end - (n + 1) * _PIECE_S), end - n * _PIECE_S) for n in steps]
        batch, new_s, all_s = list[Place](), 0.0, 0.0
        for piece in sorted(pieces, key=lambda piece: -piece.end):
            batch.append(piece)
            new_s, all_s = new_s + piece.seconds, all_s + self.around(piece).seconds
            if new_s >= _BATCH_NEW_S or all_s >= _BATCH_ALL_S:
                yield batch
                batch, new_s, all_s = [], 0.0, 0.0
        if batch:
            yield batch

    def around(self, piece: Place) -> Place:
        """A piece with as much of the air on both sides as a match is followed into."""
        spans = self.windows[piece.stream]
        start, end = piece.start - LONGEST_FOLLOWED_S, piece.end + LONGEST_FOLLOWED_S
        return Place(piece.stream, max(spans[0].start, start), min(spans[-1].end, end))


class Batch:
    """The words of some pieces of new air, and of the air around them."""

    def __init__(self, air: AirStore, held: HeldAir, model: str, pieces: list[Place]) -> None:
        self.pieces, self.model = pieces, model
        around = defaultdict(list)
        for stream, start, end in map(held.around, pieces):
            around[stream].append((start, end))
        windows = {stream: merged(spans) for stream, spans in around.items()}
        self._parts: list[tuple[str, int, Codes]] = [
            (stream, frame_at(start), np.zeros((frame_at(end) - frame_at(start), 2), np.uint64))
            for stream, spans in windows.items()
            for start, end in spans
        ]
        self._starts: list[int] = []
        for words in air.ask(WordsQuestion(windows, model)):
            codes = np.frombuffer(words.codes, np.uint64).reshape(-1, 2)
            self._frames(words.stream, words.first, words.first + len(codes))[:] = codes

    def codes(self, place: Place) -> Codes:
        return self._frames(place.stream, frame_at(place.start), frame_at(place.end))

    def query(self, wanted: Iterable[Place], every: int = 1) -> Query:
        """Matches begin only in the wanted air, at one frame in `every`, but are followed through all of the batch."""
        builder, by_stream = QueryBuilder(self.model), defaultdict(list)
        for stream, start, end in wanted:
            by_stream[stream].append((start, end))
        for stream, first, codes in self._parts:
            spans = within(by_stream[stream], first * FRAME_S, (first + len(codes)) * FRAME_S)
            ranges = (np.arange(frame_at(start), frame_at(end), every) for start, end in spans)
            frames = np.concatenate([np.empty(0, np.int64), *ranges]) - first
            builder.add(codes, contour_keys(codes, frames), frames)
        self._starts = builder.starts
        return builder.query()

    def pairs(self, matches: Iterable[Match]) -> list[Pair]:
        """The matches of a query, the longest first. That of the air with itself is left out."""
        pairs = []
        for match in sorted(set(matches), key=lambda match: (match.first - match.end, match)):
            part = bisect_right(self._starts, match.query_first) - 1
            stream, shift = self._parts[part][0], self._parts[part][1] - self._starts[part]
            here = Place(stream, (match.query_first + shift) * FRAME_S, (match.query_end + shift) * FRAME_S)
            there = Place(match.stream, match.first * FRAME_S, match.end * FRAME_S)
            pair = Pair(here, there, (match.offset - shift) * FRAME_S, match.difference)
            if here.seconds > 0 and (there.stream != stream or abs(pair.lag_s) > 0.3):
                pairs.append(pair)
        return pairs

    def _frames(self, stream: str, first: int, end: int) -> Codes:
        """A view, which is cut short where the part ends."""
        for name, start, codes in self._parts:
            if name == stream and start < end and first < start + len(codes):
                return codes[max(0, first - start) : end - start]
        return np.empty((0, 2), np.uint64)
