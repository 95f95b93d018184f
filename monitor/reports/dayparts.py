"""The hours and weekdays in which a spot is to air, as traffic staff write them. Bad text raises `ValueError`."""

import re
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from monitor.reports.dates import Clock, split_cell, weekdays
from monitor.sheets import column_key

_TIME = r"\d{1,2}(?:[:.h]?\d\d){0,2}h?(?: ?(?:[ap]\.? ?m\b\.?|[ap]\b\.?|(?<=12)(?:n|m|mid)\b))?|noon|midnight|mid\b"
_RANGE = re.compile(rf"(?<![\w/:.])(?<!\d-)({_TIME}) *(?:[-–—]|to) *({_TIME})(?![\d/:]|[-.]\d)")
_EITHER_HALF = re.compile(r"([1-9]|1[0-2])([:.][0-5]\d){0,2}")
_WITH_HALF = re.compile(r"[\d:.]+ ?([ap]\.? ?m?\.?|n|m|mid)|mid")
_DAY = timedelta(days=1)

# The standard dayparts of radio ratings in the United States. Names whose hours differ by station are not guessed.
_STANDARD = {
    (6, 10): "morning drive, am drive, amd",
    (10, 15): "midday, middays",
    (15, 19): "afternoon drive, pm drive, pmd",
    (19, 24): "evening, evenings",
    (0, 6): "overnight, overnights",
    None: "ros, run of station, run of schedule, bta, all day, any time",
}
_HOURS_BY_NAME = {column_key(name): hours for hours, names in _STANDARD.items() for name in names.split(", ")}


class Daypart(NamedTuple):
    """Without a start and an end, it is the whole day. With a start alone, it is one time."""

    start: Clock | None = None
    end: Clock | None = None
    days: frozenset[int] | None = None
    name: str = ""
    """What it is called, where only that says which hours are meant."""


def has_hours(text: str) -> bool:
    """Whether a cell holds a range of hours or a daypart's name, rather than a date or one time."""
    rest, ranges = _RANGE.subn("", text.casefold())
    return not re.search(r"\d", rest) and (ranges > 0 or _is_standard(text))


def _is_standard(text: str) -> bool:
    """Whether it names a standard daypart, with or without weekdays."""
    with suppress(ValueError):
        return column_key(weekdays_and_name(text)[1]) in _HOURS_BY_NAME
    return False


@lru_cache(maxsize=4096)
def dayparts(text: str) -> tuple[Daypart, ...]:
    """`6a-10a`, `M-F 3-7p, Sa 10a-3p`, `Breakfast (06:00-09:00)` or `Morning drive`."""
    *pieces, trailing = _RANGE.split(" ".join(text.casefold().split()))
    days, name = weekdays_and_name(trailing)
    if not pieces and (column_key(name) in _HOURS_BY_NAME or (days and not name)):
        hours = _HOURS_BY_NAME.get(column_key(name))
        start, end = (Clock(timedelta(hours=hour)) for hour in hours) if hours else (None, None)
        return (Daypart(start, end, days, name if hours else ""),)
    labels = [weekdays_and_name(label) for label in pieces[::3]]
    if not pieces or re.search(r"\d", "".join([trailing, *pieces[::3]])) or (days and any(own for own, _ in labels)):
        raise ValueError(f"{text!r} is not a window of time or a standard daypart: write it like 06:00-10:00")
    found = []
    for (own_days, _), first, last in zip(labels, pieces[1::3], pieces[2::3], strict=True):
        days = own_days or days
        start, end = (split_cell(edge)[1] for edge in with_halves(first, last))
        if start is None or end is None:
            raise ValueError(f"{text!r} is not a window of time: write it like 06:00-10:00")
        found.append(Daypart(start, end, days))
    return tuple(found)


def with_halves(start: str, end: str) -> tuple[str, str]:
    """Where only one end says AM or PM, as in `3-7p`, the other gets the half that makes the shorter window."""
    edges = start.casefold(), end.casefold()
    open_start, open_end = (_EITHER_HALF.fullmatch(edge) for edge in edges)
    if open_start and open_end and int(open_end[1]) < int(open_start[1]):
        raise ValueError(f"{start} to {end} could end in the afternoon or at night: add AM or PM, or use 24 hours")
    if open_start and _WITH_HALF.fullmatch(edges[1]):
        return min(((start + half, end) for half in "ap"), key=_length)
    if open_end and _WITH_HALF.fullmatch(edges[0]):
        return min(((start, end + half) for half in "ap"), key=_length)
    return start, end


def _length(edges: tuple[str, str]) -> timedelta:
    start, end = (split_cell(edge)[1] for edge in edges)
    return (end.since_midnight - start.since_midnight) % _DAY or _DAY if start and end else _DAY


def weekdays_and_name(text: str) -> tuple[frozenset[int] | None, str]:
    """Split the words beside some hours into weekdays, which stand first or last, and a name."""
    text = text.casefold()
    words = re.sub(
        r"[()\[\]:,;/&+]|\band\b|(?<!\w)- | -(?!\w)", " ", re.sub(r"(?<=\w) *[-–] *(?=\w)", "-", text)
    ).split()
    if column_key(text) in _HOURS_BY_NAME:
        return None, text.strip()
    if re.search(r"\b(except|excl\w*|not?|without)\b", text):
        raise ValueError(f"{text.strip()!r} makes an exception: list the days and hours that are ordered")
    for size in range(min(len(words), 7), 0, -1):
        for days, name in (words[:size], words[size:]), (words[-size:], words[:-size]):
            with suppress(ValueError):
                return weekdays(" ".join(days)), " ".join(name)
    return None, " ".join(words).strip("-–")
