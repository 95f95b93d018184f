"""Getting a recording's reports: by scanning it under several settings at once, or from a saved scan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from monitor.audio import stream_file
from monitor.base.samples import RATE_HZ
from monitor.catalogue.finding import Recording
from monitor.evaluation.scoring import ReportedPlay
from monitor.pipeline.files import BILLED_EVENTS, PlayEvent, Scanner, catalogue_snapshot, finished_plays
from monitor.recognition.recognizer import Matcher, Recognizer
from store.errors import AirtallyError

SWEEP_THRESHOLD = 0.05
"""A scan at this threshold shows what a lower one than the user's would find."""


@dataclass(frozen=True, slots=True)
class Setting:
    methods: tuple[str, ...]
    threshold: float
    recognizer: Callable[[Matcher, float], Recognizer] = Recognizer


@dataclass(frozen=True, slots=True)
class ScanResult:
    recording: Recording
    seconds: float
    reports: dict[Setting, list[ReportedPlay]]


class _Play(msgspec.Struct):
    """What scoring needs of a play."""

    reference: str
    start: float
    end: float
    alerted_at: float
    confidence: float
    reference_start: float
    reference_end: float

    def report(self, recording: Recording) -> ReportedPlay:
        return ReportedPlay(recording.id, *msgspec.structs.astuple(self))


@dataclass
class Scanning:
    """A job for `in_order`. Each recording is decoded once for all the settings."""

    data: Path
    settings: Sequence[Setting]

    @cached_property
    def _matchers(self) -> dict[tuple[str, ...], Matcher]:
        snapshot = catalogue_snapshot(self.data)
        return {methods: Matcher(snapshot, methods) for methods in {setting.methods for setting in self.settings}}

    def __call__(self, recording: Recording) -> ScanResult | AirtallyError:
        scanners = {
            each: Scanner(each.recognizer(self._matchers[each.methods], each.threshold), recording.id)
            for each in self.settings
        }
        events: dict[Setting, list[PlayEvent]] = {setting: [] for setting in scanners}
        count = 0
        try:
            for samples in stream_file(recording.path):
                count += len(samples)
                for setting, scanner in scanners.items():
                    events[setting] += scanner.feed(samples)
        except AirtallyError as error:
            return error
        finally:
            for setting, scanner in scanners.items():
                events[setting] += scanner.finish()
        reports = {
            setting: [msgspec.convert(play, _Play).report(recording) for play in finished_plays(own)]
            for setting, own in events.items()
        }
        return ScanResult(recording, count / RATE_HZ, reports)


@dataclass(frozen=True, slots=True)
class Rereading:
    """A job for `in_order`. FOLDER/<id>.jsonl holds what `scan --format jsonl` printed, with or without `--events`."""

    folder: Path
    setting: Setting

    def __call__(self, recording: Recording) -> ScanResult | AirtallyError:
        try:
            reports = [play.report(recording) for play in _saved_plays(self.folder / f"{recording.id}.jsonl")]
            return ScanResult(recording, sum(map(len, stream_file(recording.path))) / RATE_HZ, {self.setting: reports})
        except AirtallyError as error:
            return error


def _saved_plays(path: Path) -> list[_Play]:
    try:
        rows = msgspec.json.Decoder(dict).decode_lines(path.read_bytes())
        told = [row.get("data", row) for row in rows if row.get("type", "play.ended") in BILLED_EVENTS]
        latest = {play.get("id") or number: play for number, play in enumerate(told)}.values()
        return msgspec.convert([play for play in latest if play.get("status", "final") == "final"], list[_Play])
    except OSError as error:
        raise AirtallyError(f"{path}: {error.strerror}") from error
    except msgspec.DecodeError as error:
        raise AirtallyError(f"{path}: it is not the output of `airtally scan --format jsonl`: {error}") from error
