"""What a report is asked for, and what it gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from monitor.config.reports import STANDARD_DAYPARTS, Dayparts, LayoutConfig
from monitor.queries import Filter
from monitor.reports.dates import DateOrder
from monitor.sheets.tabular import Row
from store.errors import UsageError
from store.intervals import Interval
from store.journal import Journal
from store.journal.tallies import MIN_MUSIC_S

By = Literal["hour", "daypart", "day", "week", "month", "total"]

_DAY_S = 86400


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    filter: Filter = field(default_factory=Filter)
    columns: tuple[str, ...] = ()
    by: By | None = None
    """Default: `day` for airplay, and `total` for a chart and for other reports."""
    dayparts: Dayparts = STANDARD_DAYPARTS
    group: tuple[str, ...] = ()
    """Fields and tags. With any, airplay is a chart."""
    top: int | None = None
    """The most rows of a chart for each period."""
    layout: LayoutConfig | None = None
    min_seconds: float = MIN_MUSIC_S
    detail: bool = False
    """For uptime: a row for each outage and each stretch of dead air. For content: one for each stretch."""
    schedule: Path | None = None
    encoding: str | None = None
    """That of a schedule in CSV. By default it is guessed."""
    date_order: DateOrder | None = None
    tolerance_minutes: float = 15.0
    """How far from an order's time its spot may start, where the order gives one time and no window."""

    def __post_init__(self) -> None:
        if self.layout and self.columns:
            raise UsageError("a layout names its own columns, so it does not go with others")
        if self.top is not None and (self.top < 1 or not self.group):
            raise UsageError("top needs a group, and must be at least 1")
        if not 0 <= self.min_seconds <= _DAY_S:
            raise UsageError(f"min-seconds must be between 0 and {_DAY_S:,}, not {self.min_seconds:g}")
        if not 0 <= self.tolerance_minutes <= _DAY_S / 60:
            raise UsageError(f"the tolerance must be between 0 and 1,440 minutes, not {self.tolerance_minutes:g}")


@dataclass(frozen=True, slots=True)
class Request:
    data_dir: Path
    journal: Journal
    options: Options


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    title: str
    facts: dict[str, str] = field(default_factory=dict)
    """What a page names under its title, such as the customer and the period."""
    columns: tuple[str, ...]
    brief_columns: tuple[str, ...]
    """Those that fit a terminal or a page."""
    printed_columns: tuple[str, ...] = ()
    """Those of the printable page, if a customer should see others than `brief_columns`."""
    further_columns: tuple[str, ...] = ()
    """Others that the rows hold, apart from the metadata."""
    separator: str = ","
    """Between the cells of CSV."""
    rows: Iterator[Row]
    statement: Callable[[], list[str]]
    """Sentences that say what was counted and what was not monitored. Call it once the rows have been read."""
    advice: Callable[[], list[str]] = list
    """Further sentences, which are for the operator and never for a customer's page. Call it after the rows too."""
    evidence: Callable[[], dict[str, list[Interval]]] = dict
    """By stream, the air that shows that orders were missed. Call it after the rows too."""
