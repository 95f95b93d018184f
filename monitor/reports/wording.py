"""Counts and lengths of time in sentences."""

from store.intervals import Interval
from store.intervals import seconds as total_seconds
from store.journal.holds import Hold

BY_EAR = "entered by ear"
CHANGED_SINCE_CLOSING = "changed since the closing, so it has no clip"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def length(seconds: float) -> str:
    if seconds < 59.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    parts = ((minutes // 60, "h"), (minutes % 60, "min"), (rest, "s"))
    return " ".join(f"{number:,} {unit}" for number, unit in parts if number)


def hold_shortfall(hold: Hold, recorded: list[Interval]) -> str | None:
    """The warning for a hold of which some air is not recorded."""
    recorded_s, whole_s = total_seconds(recorded), hold.end - hold.start
    if recorded_s >= whole_s - 1:
        return None
    return f"the recorded air of {hold.stream} has only {length(recorded_s)} of {length(whole_s)}"
