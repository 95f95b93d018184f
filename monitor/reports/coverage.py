"""The air that a report is about, and how much of it was not monitored."""

import time
from datetime import date, datetime, timedelta
from functools import lru_cache
from math import inf

from monitor.base.instants import day_of, instant_of, local
from monitor.queries import Selection
from monitor.queries.changes import closing_cautions
from monitor.reports.wording import counted, length
from store.intervals import SEAM_S, Interval
from store.journal.records import Outage

_LIVE_WITHIN_S = 60.0
"""A stream that was heard this recently, and has not gone down, is behind the clock rather than in an outage."""
_STREAMS_NAMED = 10


class Coverage:
    def __init__(self, selection: Selection, windows: dict[str, Interval] | None = None) -> None:
        self._selection = selection
        self._air = selection.journal.air
        self.now = time.time()
        self._windows = {
            stream: self._up_to_the_present(stream, window)
            for stream, window in (selection.windows if windows is None else windows).items()
        }
        self.spans = {stream: self._since_it_existed(stream, window) for stream, window in self._windows.items()}
        """Each stream's window, from no earlier than its first record to no later than the present."""
        self._unmonitored_s = lru_cache(maxsize=len(self.spans))(self._sum_outages)  # The statement asks again.
        self._last_day: dict[str, tuple[Interval, float]] = {}

    @property
    def extent(self) -> Interval | None:
        """From the earliest start of `spans` to their latest end."""
        spans = self.spans.values()
        return Interval(min(span.start for span in spans), max(span.end for span in spans)) if spans else None

    def outages(self, stream: str, window: Interval) -> list[Outage]:
        """The time in a window that was not monitored, including any before the stream's first record."""
        whole = self._windows[stream]
        return self._air.outages(stream, max(window.start, whole.start), min(window.end, whole.end))

    def unmonitored_s(self, stream: str, window: Interval) -> float:
        return self._unmonitored_s(stream, window)

    def unmonitored_that_day_s(self, stream: str, instant: float) -> float:
        """Quick for a stream's instants in order, since its latest day is remembered."""
        known = self._last_day.get(stream)
        if known is None or instant not in known[0]:
            zone, day_start = self._selection.zones[stream], self._selection.filter.day_start
            day = day_of(instant, zone, day_start)
            window = Interval(instant_of(day, zone, day_start), instant_of(day + timedelta(1), zone, day_start))
            known = self._last_day[stream] = window, self.unmonitored_s(stream, window)
        return known[1]

    def statement(self) -> list[str]:
        lost = {stream: self.unmonitored_s(stream, span) for stream, span in self.spans.items()}
        worst = sorted((stream for stream in lost if lost[stream]), key=lambda stream: -lost[stream])
        named = [f"{stream} {length(lost[stream])}" for stream in worst[:_STREAMS_NAMED]]
        if len(worst) > _STREAMS_NAMED:
            named.append(f"and less on each of {counted(len(worst) - _STREAMS_NAMED, 'other stream')}")
        whole_s = sum(span.end - span.start for span in self.spans.values())
        share = f"{length(sum(lost.values()))} of {length(whole_s)}"
        if not whole_s:
            share = "all of it, for the journal has none of this air"
        windows = self._selection.windows
        still_open = sum(
            play.start in windows[play.stream]
            for play in self._selection.journal.plays.open()
            if play.stream in self.spans
        )
        return [
            *closing_cautions(self._selection),
            *([f"Not counted: {counted(still_open, 'play')} not yet final on these streams."] if still_open else []),
            f"Not monitored: {share}" + (f" ({', '.join(named)})." if named else "."),
            *self._late_starts(),
            *(f"Not monitored at all: no stream is named {name!r}." for name in self._selection.unknown_streams),
        ]

    def scope(self) -> str:
        """A sentence that says what the filter chose."""
        filter = self._selection.filter
        streams = ", ".join(self.spans) if 0 < len(self.spans) <= _STREAMS_NAMED else counted(len(self.spans), "stream")
        chosen = {
            "reference": " or ".join(filter.references),
            "kind": filter.kind,
            "advertiser": " or ".join(filter.advertisers),
            "campaign": " or ".join(filter.campaigns),
            "search": " or ".join(filter.searches),
            **{
                name: " or ".join(each or "none" for each in values)
                for name, values in (*filter.metadata, *filter.tags)
            },
        }
        owners = [*filter.scope.advertisers, *filter.scope.labels]
        chosen["only those of"] = " or ".join(owners)
        start, end = _spelled(filter.start, "the first record"), _spelled(filter.end, "now")
        only = "".join(f"; {name} {value}" for name, value in chosen.items() if value)
        days = f"Days begin at {filter.day_start:%H:%M} in each stream's zone."
        return f"Air: {streams}, from {start} to {end}{only}. {days}"

    def _sum_outages(self, stream: str, window: Interval) -> float:
        return round(sum((outage.end - outage.start for outage in self.outages(stream, window)), 0.0), 3)

    def _late_starts(self) -> list[str]:
        """A sentence on the streams whose record begins after their window does. That time is no outage."""
        late = [stream for stream, span in self.spans.items() if span.start > self._windows[stream].start + SEAM_S]
        named = [
            f"{stream} before {local(self.spans[stream].start, self._selection.zones[stream]):%Y-%m-%d %H:%M:%S}"
            for stream in late[:_STREAMS_NAMED]
        ]
        if len(late) > _STREAMS_NAMED:
            named.append(f"and {counted(len(late) - _STREAMS_NAMED, 'other stream')}")
        return [f"Monitoring had not begun: {', '.join(named)}."] if late else []

    def _since_it_existed(self, stream: str, window: Interval) -> Interval:
        first = self._air.first_on_record(stream)
        return Interval(min(max(window.start, inf if first is None else first), window.end), window.end)

    def _up_to_the_present(self, stream: str, window: Interval) -> Interval:
        until, fault = self._air.monitored_until(stream), self._air.last_fault(stream)
        is_up = fault is None or fault.end is not None
        present = until if until and is_up and until > self.now - _LIVE_WITHIN_S else max(self.now, until or 0)
        end = min(window.end, present)
        start = window.start if window.start > -inf else self._air.first_on_record(stream) or end
        return Interval(min(start, end), end)


def _spelled(moment: date | None, default: str) -> str:
    if isinstance(moment, datetime):
        return moment.isoformat(" ")
    return moment.isoformat() if moment else default
