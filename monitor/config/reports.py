"""The `[[layout]]` sections and the `[dayparts]` section."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import time
from typing import Annotated, Literal

from msgspec import Meta

from monitor.base.instants import parse_day_start
from monitor.config.section import Section, check_timezone
from store.errors import UsageError

Dayparts = tuple[tuple[time, str], ...]
"""When each part of the day begins, and its name, in order. Each lasts until the next begins."""

STANDARD_DAYPARTS: Dayparts = (
    (time(0), "overnight"),
    (time(6), "morning drive"),
    (time(10), "midday"),
    (time(15), "afternoon drive"),
    (time(19), "evening"),
)
"""Those of radio ratings in the United States."""

_FORMAT = re.compile(r"(?:[^%\0]|%[YymdjHIMSfpaAbBGVuzZ%])+")


class LayoutColumn(Section, frozen=True, kw_only=True):
    heading: Annotated[str, Meta(min_length=1)]
    field: str | None = None
    text: str | None = None
    """What every row has in this column, in the place of a field."""
    format: str | None = None
    """For a time, as in `strftime`. For a length, with `%H`, `%M` and `%S`."""

    def __post_init__(self) -> None:
        if (self.field is None) == (self.text is None):
            raise ValueError("give either field or text")
        if self.format is not None and not (self.field and "%" in self.format and _FORMAT.fullmatch(self.format)):
            raise ValueError("format applies to a field, and is written like '%d.%m.%Y' or '%H:%M:%S'")


class LayoutConfig(Section, frozen=True, kw_only=True):
    """The form in which one society, or one customer, wants a report."""

    name: Annotated[str, Meta(min_length=1)]
    columns: Annotated[tuple[LayoutColumn, ...], Meta(min_length=1, max_length=500)]
    timezone: str | None = None
    """Default: each stream's own."""
    separator: Literal[",", ";", "\t"] = ","

    def __post_init__(self) -> None:
        check_timezone(self.timezone)
        heading, count = Counter(column.heading for column in self.columns).most_common(1)[0]
        if count > 1:
            raise ValueError(f"two columns are headed {heading!r}")


def dayparts_of(section: Mapping[str, str]) -> Dayparts:
    """The section gives each daypart's start. Raises `ValueError`, as a section's checks do."""
    try:
        starts = {parse_day_start(start): name for name, start in section.items()}
    except UsageError as error:
        raise ValueError(f"[dayparts]: {error}") from None
    if len(starts) < len(section):
        raise ValueError("[dayparts]: two of them begin at the same time")
    return tuple(sorted(starts.items())) or STANDARD_DAYPARTS
