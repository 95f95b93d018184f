"""Instants and days, as users read and write them."""

import calendar
import re
from datetime import UTC, date, datetime, time, timedelta

from store.errors import UsageError
from store.journal.streams import Zone

_YEARS = range(1971, 2200)


def local(instant: float, zone: Zone) -> datetime:
    return datetime.fromtimestamp(instant, zone) if zone else datetime.fromtimestamp(instant, UTC).astimezone()


def rfc3339(instant: float, zone: Zone) -> str:
    return local(instant, zone).isoformat(timespec="milliseconds")


def parse_moment(text: str, *, as_end: bool = False) -> date | datetime:
    """A bare date, or a date and time with or without an offset from UTC.

    A month such as 2026-03 stands for its first day, or for its last where it ends a period.
    """
    iso = text.strip().upper()
    if is_month := re.fullmatch(r"\d{4}-\d\d", iso):
        iso += "-01"
    try:
        moment = date.fromisoformat(iso) if re.fullmatch(r"[\d-]{8,10}", iso) else datetime.fromisoformat(iso)
    except ValueError:
        raise UsageError(f"{text!r} is not a date or time: write 2026-03-29 or 2026-03-29T06:00") from None
    if moment.year not in _YEARS:
        raise UsageError(f"{text!r} is not between the years {_YEARS[0]} and {_YEARS[-1]}")
    return moment.replace(day=calendar.monthrange(moment.year, moment.month)[1]) if is_month and as_end else moment


def parse_day_start(text: str) -> time:
    if match := re.fullmatch(r"([01]?\d|2[0-3])(?::([0-5]\d))?", text.strip()):
        return time(int(match[1]), int(match[2] or 0))
    raise UsageError(f"{text!r} is not a time of day: write 5 or 05:30")


def instant_of(moment: date | datetime, zone: Zone, day_start: time = time()) -> float:
    """The instant of a time, which is in `zone` unless it says otherwise, or at which a day begins."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, day_start)
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()


def sole_instant_of(moment: datetime, zone: Zone) -> float:
    """As `instant_of`, but refusing a time that the clocks skip or show twice."""
    instant = instant_of(moment, zone)
    if instant != instant_of(moment.replace(fold=1), zone):
        raise UsageError(f"the clocks change at {moment.isoformat()}: add its offset from UTC, such as +01:00")
    return instant


def day_of(instant: float, zone: Zone, day_start: time = time()) -> date:
    """The broadcast day to which an instant belongs."""
    day = local(instant, zone).date()
    return day if instant >= instant_of(day, zone, day_start) else day - timedelta(days=1)
