"""What all sections of the config have in common."""

import difflib
from collections.abc import Iterable
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of the config file.

    A field may be a `Path`, a `Secret` or a `Url`. A `ValueError` from `__post_init__` reaches the user as one line
    that names the table.
    """


def check_timezone(name: str | None) -> None:
    try:
        if name is not None:
            ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"unknown timezone {name!r}; write it like 'Europe/Paris'") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """What to append to a message about a `word` that is none of `known`."""
    choices = list(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1, cutoff=0.5)
    if nearest:
        return f"; did you mean {nearest[0]!r}?"
    return f"; known are {', '.join(choices)}" if 0 < len(choices) <= 30 else ""
