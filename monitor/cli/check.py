"""`airtally check`: validate the config and try each stream."""

import argparse
import asyncio
import secrets
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from monitor.added_streams.editor import all_streams
from monitor.archive.folders import archive_folder
from monitor.base.logs import configure_logging
from monitor.cli.output import add_format_option, print_rows
from monitor.config import Config, load_config
from monitor.config.section import suggestion
from monitor.config.streams import StreamConfig
from monitor.daemon.air_store import air_store_of
from monitor.delivery.receivers import AnySender, senders_of
from monitor.sources.probe import probe
from store.errors import AirtallyError, UsageError
from store.index import Index
from store.journal import Journal

_MOST_AT_ONCE = 64


@dataclass(frozen=True, slots=True)
class _Finding:
    what: str
    name: str
    ok: bool
    detail: str


def configure(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--stream", action="append", metavar="NAME", help="try only this stream; may be repeated")
    which.add_argument("--no-streams", action="store_true", help="try no stream")
    parser.add_argument("--test-event", action="store_true", help="send a test to each [[webhook]] and [[notify]]")
    add_format_option(parser)


def run(arguments: argparse.Namespace) -> int:
    config = load_config(arguments.config, arguments.data)
    with Journal(config.data, create=False) as journal:
        config.check_named_streams(journal.streams.zones())
        config = replace(config, streams=tuple(all_streams(journal, config.streams)))
    configure_logging("error")
    senders = senders_of(config)
    for sender in senders:
        if sender.weakness:
            print(f"airtally: warning: {sender.config.label}: {sender.weakness}", file=sys.stderr)
    by_name = {stream.name: stream for stream in config.streams}
    for name in arguments.stream or ():
        if name not in by_name:
            raise UsageError(f"there is no stream {name!r}{suggestion(name, by_name)}")
    if arguments.test_event and not senders:
        raise UsageError("--test-event needs a [[webhook]] or a [[notify]] in the config")
    reachable = [name for name, stream in by_name.items() if not (stream.paused or (config.cluster and stream.node))]
    streams = [] if arguments.no_streams else [by_name[name] for name in arguments.stream or reachable]
    findings = [*_at_rest(config), *asyncio.run(_try_all(streams, senders if arguments.test_event else []))]
    print_rows(map(asdict, findings), _Finding.__slots__, arguments.format)
    if failed := [finding for finding in findings if not finding.ok]:
        more = f" (and {len(failed) - 1} more)" if len(failed) > 1 else ""
        raise AirtallyError(f"{failed[0].what} {failed[0].name}: {failed[0].detail}{more}")
    return 0


def _at_rest(config: Config) -> Iterator[_Finding]:
    yield _Finding("config", "", True, f"valid; streams: {len(config.streams)}, webhooks: {len(config.webhooks)}")
    try:
        snapshot = Index(config.data).snapshot()
        held = f"references: {len(snapshot)}, hours: {snapshot.duration_s / 3600:.1f}"
        yield _Finding("catalogue", str(config.data), True, held if len(snapshot) else "empty; see `airtally add`")
    except AirtallyError as error:
        yield _Finding("catalogue", str(config.data), False, str(error))
    yield _Finding("archive", str(archive_folder(config.data)), True, _air_held(config))
    if config.cluster:
        from monitor.cluster.inspection import inspect_cluster

        yield from (_Finding("cluster", *found) for found in asyncio.run(inspect_cluster(config, config.cluster)))


def _air_held(config: Config) -> str:
    hours = sorted((held, name) for name, held in air_store_of(config).hours(s.name for s in config.streams).items())
    text = f"hours held: {sum(held for held, _ in hours):.2f}"
    if len(hours) > 1:
        text += f", from {hours[0][0]:.2f} of {hours[0][1]} to {hours[-1][0]:.2f} of {hours[-1][1]}"
    return text if config.archive.enabled else f"{text}; recording is turned off"


async def _try_all(streams: Sequence[StreamConfig], senders: Sequence[AnySender]) -> list[_Finding]:
    turns = asyncio.Semaphore(_MOST_AT_ONCE)
    groups = await asyncio.gather(*(_try_stream(stream, turns) for stream in streams), *map(_try_receiver, senders))
    return [finding for group in groups for finding in group]


async def _try_stream(stream: StreamConfig, turns: asyncio.Semaphore) -> list[_Finding]:
    async with turns:
        trials = await probe(stream)
    findings = []
    for trial in trials:
        heard = f"{trial.format}, {trial.level_db:.0f} dB"
        heard += " (dead air)" * (trial.level_db < stream.silence_db) + (f", {trial.title!r}" if trial.title else "")
        findings.append(_Finding("stream", stream.name, not trial.failure, f"{trial.source}: {trial.failure or heard}"))
    return findings


async def _try_receiver(sender: AnySender) -> list[_Finding]:
    timestamp = datetime.now(UTC).isoformat(timespec="milliseconds")
    body = msgspec.json.encode({"type": "test", "timestamp": timestamp, "data": {"webhook": sender.config.name}})
    began = time.monotonic()
    async with sender:
        refusal = await sender.send(f"msg_{secrets.token_hex(12)}", body)
    detail = refusal.cause if refusal else f"took the test event in {time.monotonic() - began:.2f} s"
    return [_Finding(sender.config.section, sender.config.name, not refusal, detail)]
