"""`airtally clip`: save a play or a stretch of the recorded air."""

import argparse
import re
import sys
from datetime import date, datetime, timedelta
from math import isfinite
from pathlib import Path

from monitor.archive import MEDIA_TYPES, Archive, NotHeldError
from monitor.archive.clips import write_clip
from monitor.base.instants import instant_of, local, parse_moment, rfc3339, sole_instant_of
from monitor.catalogue.finding import printable
from monitor.config import Config, load_config
from monitor.config.section import suggestion
from monitor.daemon.air_store import air_store_of
from store.errors import AirtallyError, UsageError
from store.intervals import seconds
from store.journal import Journal
from store.journal.streams import Zone

_WORTH_A_WARNING_S = 0.5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("play", nargs="?", type=printable, metavar="PLAY", help="a play's id, as `plays` lists it")
    group = parser.add_argument_group("or a stretch of time")
    when = "2026-03-29 or 2026-03-29T06:00, in the stream's zone unless it has an offset"
    group.add_argument("--stream", type=printable, metavar="NAME")
    group.add_argument("--from", dest="start", metavar="WHEN", help=when)
    group.add_argument("--to", dest="end", metavar="WHEN", help="a bare date includes that day")
    parser.add_argument("--margin", type=float, default=0, metavar="SECONDS", help="add this much air on either side")
    output = f"a folder, or a file that ends in {', '.join(MEDIA_TYPES)} (default: as received, in this folder)"
    parser.add_argument("-o", "--output", type=Path, default=Path(), metavar="PATH", help=output)


def run(arguments: argparse.Namespace) -> int:
    stretch = (arguments.stream, arguments.start, arguments.end)
    if any(stretch) if arguments.play else not all(stretch):
        raise UsageError("give a play's id, or else --stream, --from and --to")
    if not (isfinite(arguments.margin) and arguments.margin >= 0):
        raise UsageError(f"--margin must be 0 or more seconds, not {arguments.margin:g}")
    config = load_config(arguments.config, arguments.data)
    with Journal(config.data, create=False) as journal:
        stream, start, end = _of_play(journal, arguments.play) if arguments.play else _of_stretch(journal, arguments)
        zone = journal.streams.zone(stream)
    start, end = start - arguments.margin, end + arguments.margin
    try:
        with air_store_of(config).gathered(stream, start, end) as data:
            held = Archive(data).spans(stream, start, end)
            name = arguments.play or _name(stream, local(held[0].start if held else start, zone))
            print(printable(str(write_clip(data, stream, start, end, *_target(arguments.output, name)))))
    except NotHeldError as error:
        raise NotHeldError(f"{error}; {_what_is_held(config, stream, zone)}") from None
    if held and (missing_s := end - start - seconds(held)) > _WORTH_A_WARNING_S:
        extent = f"the clip runs from {rfc3339(held[0][0], zone)} to {rfc3339(held[-1][1], zone)}"
        gaps = ", with silence in its gaps" * (len(held) > 1)
        print(f"airtally: warning: {missing_s:.1f} s of that air is not held: {extent}{gaps}", file=sys.stderr)
    return 0


def _of_play(journal: Journal, id: str) -> tuple[str, float, float]:
    if not (play := journal.plays.get(id.strip().lower())):
        raise AirtallyError(f"there is no play {id!r}: `airtally plays` lists their ids")
    return play.stream, play.start, play.end


def _of_stretch(journal: Journal, arguments: argparse.Namespace) -> tuple[str, float, float]:
    zones = journal.streams.zones()
    if arguments.stream not in zones:
        raise UsageError(f"there is no stream {arguments.stream!r}{suggestion(arguments.stream, zones)}")
    zone = zones[arguments.stream]
    return (
        arguments.stream,
        _instant(parse_moment(arguments.start), zone, 0),
        _instant(parse_moment(arguments.end, as_end=True), zone, 1),
    )


def _instant(moment: date | datetime, zone: Zone, days_on: int) -> float:
    return (
        sole_instant_of(moment, zone) if isinstance(moment, datetime) else instant_of(moment + timedelta(days_on), zone)
    )


def _name(stream: str, start: datetime) -> str:
    return f"{re.sub(r'[^0-9A-Za-z]+', '-', stream).strip('-')[:40]}_{start:%Y%m%dT%H%M%S}"


def _target(output: Path, name: str) -> tuple[Path, str | None]:
    """The path without a suffix, and the suffix that is asked for."""
    if output.is_dir():
        return output / name, None
    if output.suffix.lower() not in MEDIA_TYPES:
        raise UsageError(f"{output} is no folder, and does not end in one of {', '.join(MEDIA_TYPES)}")
    return output.with_suffix(""), output.suffix


def _what_is_held(config: Config, stream: str, zone: Zone) -> str:
    if held := air_store_of(config).spans(stream):
        return f"its air reaches from {rfc3339(held[0][0], zone)} to {rfc3339(held[-1][1], zone)}"
    return "none of its air is" if config.archive.enabled else "recording is turned off in [archive]"
