"""What a stream's air held by its sound, and which of it a play identifies."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from store.intervals import Interval, gaps, merged, within
from store.journal import Journal
from store.journal.records import CONTENTS, AirContent, Stretch

_EDGE_S = 2.0
"""The edges of labels are good to this. Without it, every song would end in a second of unidentified music."""


@dataclass(frozen=True, slots=True)
class ContentItem:
    start: float
    end: float
    content: AirContent
    identified: bool
    """Whether a play of any kind covers it."""


def content_seconds(journal: Journal, stream: str, start: float, end: float) -> dict[AirContent, float]:
    """The seconds of each kind of sound in a stretch of time. Air that has no label yet counts for none."""
    seconds = dict.fromkeys(CONTENTS, 0.0)
    for stretch in stretches_within(journal, stream, start, end):
        seconds[stretch.content] += stretch.end - stretch.start
    return seconds


def stretches_within(journal: Journal, stream: str, start: float, end: float) -> list[Stretch]:
    """The labelled stretches, in order, and clipped to a stretch of time."""
    return [
        Stretch(max(each.start, start), min(each.end, end), each.content)
        for each in journal.air.stretches(stream, start, end)
        if each.start < end
    ]


def content_items(journal: Journal, stream: str, start: float, end: float) -> Iterator[ContentItem]:
    """The labelled stretches, in order, each split where it goes from identified to unidentified or back."""
    if not (stretches := stretches_within(journal, stream, start, end)):
        return
    plays = journal.plays.overlapping(stream, start, end)
    edges = np.array(merged((play.start, play.end) for play in plays if play.status in ("open", "final"))).ravel()
    for stretch in stretches:
        first, last = edges.searchsorted([stretch.start, stretch.end], "right").tolist()
        pieces = pairwise([stretch.start, *edges[first:last].tolist(), stretch.end])
        # An odd number of the plays' edges lie before a time that is within one.
        parts = [(low, high, number % 2 == 1) for number, (low, high) in enumerate(pieces, first)]
        lasting = [part for part in parts if part[1] - part[0] >= _EDGE_S] or [max(parts, key=lambda p: p[1] - p[0])]
        runs = [(next(run)[0], identified) for identified, run in groupby(lasting, key=lambda part: part[2])]
        starts = [stretch.start, *(low for low, _ in runs[1:]), stretch.end]
        for (low, high), (_, identified) in zip(pairwise(starts), runs, strict=True):
            yield ContentItem(low, high, stretch.content, identified)


def unlabelled(journal: Journal, stream: str, start: float, end: float) -> list[Interval]:
    """The monitored air that has no label."""
    spans = within(merged((span.start, span.end) for span in journal.air.monitored(stream, start, end)), start, end)
    return [
        gap
        for span in spans
        for gap in gaps(((each.start, each.end) for each in journal.air.stretches(stream, *span)), *span)
    ]
