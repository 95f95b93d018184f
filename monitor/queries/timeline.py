"""What a stretch of one stream's air held: music, spots, unidentified sound, silence and outages."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

from store.intervals import SEAM_S, seconds, within
from store.journal import Journal
from store.journal.air import NOT_YET_MONITORED
from store.journal.records import Play

Content = Literal["unidentified", "music", "spot", "silence", "outage"]
"""Where two overlap, the later one here is on top. A play can span dead air or an outage, and must not hide it."""

_BRIDGED_OUTAGE_S = 600  # After a longer outage, nothing can be said of how long the air has been dead.
_DETECTION_ERROR_S = 1.0  # Dead air may be dated this much after the audio came back.


@dataclass(frozen=True, slots=True)
class TimelineItem:
    content: Content
    start: float
    end: float
    play: Play | None = None
    cause: str | None = None
    ongoing: bool = False
    """Whether it is an outage or a silence that still lasts, so that `end` is only how far it has got."""


def outages(journal: Journal, stream: str, start: float, end: float) -> list[TimelineItem]:
    """Those since monitoring began. The time since audio was last heard is an outage only if a fault is on record."""
    fault = journal.air.last_fault(stream)
    is_down = fault is not None and fault.end is None
    known_until = time.time() if is_down else journal.air.monitored_until(stream)
    if known_until is None or known_until <= start:
        return []
    return [
        TimelineItem("outage", gap.start, gap.end, cause=gap.cause, ongoing=is_down and gap.end == known_until)
        for gap in journal.air.outages(stream, start, min(end, known_until))
        if gap.cause != NOT_YET_MONITORED
    ]


def silent_since(journal: Journal, stream: str, start: float) -> float:
    """When the dead air that is on record from `start` really began: a restart or a reconnection does not end it."""
    while earlier := [
        s for s in journal.air.silences(stream, start - _BRIDGED_OUTAGE_S, start) if s.start < start - SEAM_S
    ]:
        end = earlier[-1].end or start
        heard = within(((span.start, span.end) for span in journal.air.monitored(stream, end, start)), end, start)
        if end >= start or seconds(heard) > _DETECTION_ERROR_S:
            break
        start = earlier[-1].start
    return start


def timeline(
    journal: Journal, stream: str, start: float, end: float, on_air: Iterable[Play] = ()
) -> list[TimelineItem]:
    """The items in a stretch of time, clipped to it, from the bottom layer to the top.

    The plays in `on_air` have been heard further than the journal says, and take the place of its own.
    """
    heard_until = journal.air.monitored_until(stream)
    plays = {play.id: play for play in [*journal.plays.overlapping(stream, start, end), *on_air]}.values()
    counted = [play for play in plays if play.status in ("open", "final")]
    stretches = [
        *(TimelineItem("unidentified", span.start, span.end) for span in journal.air.monitored(stream, start, end)),
        *(TimelineItem("music", play.start, play.end, play) for play in counted if play.reference.kind == "music"),
        *(TimelineItem("spot", play.start, play.end, play) for play in counted if play.reference.kind == "spot"),
        *(
            TimelineItem("silence", span.start, span.end or heard_until or span.start, ongoing=span.end is None)
            for span in journal.air.silences(stream, start, end)
        ),
        *outages(journal, stream, start, end),
    ]
    return clipped(stretches, start, end)


def clipped(stretches: list[TimelineItem], start: float, end: float) -> list[TimelineItem]:
    return [
        TimelineItem(s.content, max(s.start, start), min(s.end, end), s.play, s.cause, s.ongoing and s.end <= end)
        for s in stretches
        if s.start < end and s.end > start
    ]


def seconds_of(stretches: list[TimelineItem]) -> dict[Content, float]:
    """The seconds of each kind of content. Where kinds overlap, the second counts for the one on top."""
    layers: tuple[Content, ...] = get_args(Content)[::-1]
    totals = dict.fromkeys(layers, 0.0)
    edges = sorted(edge for s in stretches for edge in ((s.start, 1, s.content), (s.end, -1, s.content)))
    depth: Counter[Content] = Counter()
    for (at, step, content), (until, _, _) in pairwise(edges):
        depth[content] += step
        if top := next((layer for layer in layers if depth[layer] > 0), None):
            totals[top] += until - at
    return totals
