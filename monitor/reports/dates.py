"""Dates, times of day and weekdays, as traffic staff write them. What cannot be read raises `ValueError`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from functools import lru_cache
from itertools import combinations
from typing import Literal

DateOrder = Literal["dmy", "mdy"]

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORT_DAYS = ("m(on?)?", "t(ue?)?", "w(ed?)?", "(t(hu?)?|r)", "f(ri?)?", "s(at?)?", "(s(un?)?|u)")
_NAMED_DAYS = {
    **dict.fromkeys(("weekday", "weekdays"), range(5)),
    **dict.fromkeys(("weekend", "weekends"), range(5, 7)),
    **dict.fromkeys(("daily", "all", "every day", "all week"), range(7)),
}
_WEEKDAY = re.compile(r"\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b")
_NUMERIC = re.compile(r"(\d{1,2}) (\d{1,2}) (\d\d|\d{4})")
_UNAMBIGUOUS = ("%Y %m %d", *(f for m in ("%b", "%B") for y in ("%Y", "%y") for f in (f"%d {m} {y}", f"{m} %d {y}")))
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_YEARS = range(1971, 2200)

_CLOCK = re.compile(
    r"(?P<hour>\d{1,2}?)(?:[:.h]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:[.,]\d+)?))?|h)?"
    r" ?(?:(?P<half>[ap])\.? ?(?:m\.?)?)? ?(?P<offset>z|utc|[+-]\d\d(?::?[0-5]\d)?)?"
)
_DATE_THEN_CLOCK = re.compile(r"(.*\d\.?)(?:t|,? +(?:at +)?)(\d{1,2}(?:[:h]\d\d.*|\.\d\d| ?[ap]\.?m\.?))")
_NAMED_TIMES = {"noon": "12:00", "midnight": "0:00", "12n": "12:00", "12m": "0:00", "12mid": "0:00", "mid": "0:00"}
_LAST_HOUR = 30
"""Broadcast clocks count on past midnight, up to 30:00."""


@dataclass(frozen=True, slots=True)
class Clock:
    """A time of day."""

    since_midnight: timedelta
    zone: timezone | None = None

    def __str__(self) -> str:
        hours, minutes = divmod(self.since_midnight // timedelta(minutes=1), 60)
        return f"{hours:02}:{minutes:02}"


@lru_cache(maxsize=4096)
def split_cell(text: str) -> tuple[str | None, Clock | None]:
    """The date, still as text, and the time of day in a cell that holds either or both."""
    text = " ".join(text.casefold().split()).lstrip("'")
    text = re.sub(r"^1900-01-01(?:t(\d\d)|$)", lambda m: str(24 + int(m[1] or 0)), text)  # A workbook's 24:00 or later.
    text = _NAMED_TIMES.get(text, text)
    if serial := re.fullmatch(r"(\d{5})[.,](\d+)", text):  # A spreadsheet's days and their fraction.
        return serial[1], Clock(timedelta(seconds=round(float(f"0.{serial[2]}") * 86400)))
    if both := _DATE_THEN_CLOCK.fullmatch(text):
        return both[1], _clock(both[2])
    if _CLOCK.fullmatch(text) and not re.fullmatch(r"\d{5}|\d{8}|\d\d?\.\d\d\.\d\d", text):
        return None, _clock(text)
    return text, None


def _clock(text: str) -> Clock:
    match = _CLOCK.fullmatch(text)
    if not match or int(match["hour"]) > (12 if match["half"] else _LAST_HOUR) or re.fullmatch(r"0\.\d+", text):
        raise ValueError(f"{text!r} is not a time of day: write it like 06:30 or 6:30 PM")
    hours = int(match["hour"]) % 12 + 12 * (match["half"] == "p") if match["half"] else int(match["hour"])
    seconds = float((match["second"] or "0").replace(",", "."))
    zone = None
    if offset := match["offset"]:
        digits = offset[1:].replace(":", "") if offset[0] in "+-" else "00"
        ahead = timedelta(hours=int(digits[:2]), minutes=int(digits[2:] or 0))
        if ahead > timedelta(hours=14):
            raise ValueError(f"{text!r} is not a time of day with an offset from UTC")
        zone = timezone(-ahead if offset[0] == "-" else ahead)
    return Clock(timedelta(hours=hours, minutes=int(match["minute"] or 0), seconds=seconds), zone)


@lru_cache(maxsize=4096)
def readings(text: str) -> dict[DateOrder, date]:
    """What a date means if the day comes first, and if the month does. Most dates mean the same either way."""
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _WEEKDAY.sub("", text)).replace("sept ", "sep ")
    words = " ".join(re.findall(r"\d+|[a-z]+", words))
    found: dict[DateOrder, date | None]
    if numeric := _NUMERIC.fullmatch(words):
        year = "%Y" if len(numeric[3]) == 4 else "%y"
        found = {"dmy": _parsed(words, [f"%d %m {year}"]), "mdy": _parsed(words, [f"%m %d {year}"])}
    else:
        if re.fullmatch(r"\d{5}", words):
            day: date | None = _SPREADSHEET_EPOCH + timedelta(days=int(words))
        else:
            day = _parsed(words, ["%Y%m%d"] if re.fullmatch(r"\d{8}", words) else _UNAMBIGUOUS)
        found = {"dmy": day, "mdy": day}
    if valid := {order: day for order, day in found.items() if day and day.year in _YEARS}:
        return valid
    raise ValueError(f"{text!r} is not a date: write it like 2026-03-29")


def _parsed(words: str, formats: Iterable[str]) -> date | None:
    for format in formats:
        try:
            return datetime.strptime(words, format).date()
        except ValueError:
            continue
    return None


def is_date(text: str) -> bool:
    """Whether a cell holds a date, with or without a time."""
    try:
        return bool(text and readings(split_cell(text)[0] or ""))
    except ValueError:
        return False


@lru_cache(maxsize=1024)
def weekdays(text: str) -> frozenset[int]:
    """`Mon-Fri`, `Sa, Su`, `MWF`, `weekends`, or seven marks from Monday on, such as `MTWTF--`. Monday is 0."""
    text = text.casefold().strip()
    if len(text) == 7 and all(mark in f"{name[0]}xy1-._0n" for mark, name in zip(text, WEEKDAYS, strict=True)):
        return frozenset(day for day, mark in enumerate(text) if mark not in "-._0n")
    if days := _NAMED_DAYS.get(text) or _run_together(re.sub(r"[,;/&+. ]", "", text)):
        return frozenset(days)
    found: set[int] = set()
    for part in re.split(r"[,;/&+ ]+", re.sub(r" *[-–] *| to | thru ", "-", text.replace(".", ""))):
        ends = [[day for day, name in enumerate(WEEKDAYS) if name.startswith(end)] for end in part.split("-")]
        if len(ends) > 2 or any(len(end) != 1 for end in ends):
            raise ValueError(f"{text!r} is not a list of weekdays: write it like Mon-Fri or Sat, Sun")
        first, last = ends[0][0], ends[-1][0]
        found.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(found)


def _run_together(letters: str) -> tuple[int, ...] | None:
    """The days of `MTWTF` or `TuTh`, if only one set of days in the week's order, or only one run of days, fits."""
    fitting = [
        days
        for size in range(2, 8)
        for days in combinations(range(7), size)
        if re.fullmatch("".join(_SHORT_DAYS[day] for day in days), letters)
    ]
    runs = fitting if len(fitting) == 1 else [days for days in fitting if days[-1] - days[0] == len(days) - 1]
    return runs[0] if len(runs) == 1 else None
