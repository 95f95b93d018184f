"""What a stretch of one stream's air held: music, spots, unidentified sound, silence and outages."""

import time
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, get_args

from store.journal import Journal
from store.journal.air import NOT_YET_MONITORED
from store.journal.records import Outage, Play, Silence

Content = Literal["unidentified", "silence", "outage", "music", "spot"]
"""Where two overlap, the later one here is on top."""


@dataclass(frozen=True, slots=True)
class TimelineItem:
    content: Content
    start: float
    end: float
    play: Play | None = None
    cause: str | None = None


def outages(journal: Journal, stream: str, start: float, end: float) -> list[Outage]:
    """Since monitoring began. The moments since audio was last heard are no outage, unless a fault is on record."""
    fault = journal.air.last_fault(stream)
    known_until = time.time() if fault and fault.end is None else journal.air.monitored_until(stream)
    if known_until is None or known_until <= start:
        return []
    found = journal.air.outages(stream, start, min(end, known_until))
    return [outage for outage in found if outage.cause != NOT_YET_MONITORED]


def timeline(journal: Journal, stream: str, start: float, end: float) -> list[TimelineItem]:
    """Clipped to the stretch of time, and from the bottom layer to the top."""

    def end_of(silence: Silence) -> float:
        return silence.end or journal.air.monitored_until(stream) or silence.start

    plays = [play for play in journal.plays.overlapping(stream, start, end) if play.status in ("open", "final")]
    stretches = [
        *(TimelineItem("unidentified", span.start, span.end) for span in journal.air.monitored(stream, start, end)),
        *(TimelineItem("silence", span.start, end_of(span)) for span in journal.air.silences(stream, start, end)),
        *(TimelineItem("outage", gap.start, gap.end, cause=gap.cause) for gap in outages(journal, stream, start, end)),
        *(TimelineItem("music", play.start, play.end, play) for play in plays if play.reference.kind == "music"),
        *(TimelineItem("spot", play.start, play.end, play) for play in plays if play.reference.kind == "spot"),
    ]
    return clipped(stretches, start, end)


def clipped(stretches: list[TimelineItem], start: float, end: float) -> list[TimelineItem]:
    inside = (s for s in stretches if s.start < end and s.end > start)
    return [TimelineItem(s.content, max(s.start, start), min(s.end, end), s.play, s.cause) for s in inside]


def seconds_of(stretches: list[TimelineItem]) -> dict[Content, float]:
    """Each second counts once, for what is on top."""
    layers: tuple[Content, ...] = get_args(Content)[::-1]
    seconds = dict.fromkeys(layers, 0.0)
    edges = sorted(edge for s in stretches for edge in ((s.start, 1, s.content), (s.end, -1, s.content)))
    depth: Counter[Content] = Counter()
    for (at, step, content), (until, _, _) in pairwise(edges):
        depth[content] += step
        if top := next((layer for layer in layers if depth[layer] > 0), None):
            seconds[top] += until - at
    return seconds
