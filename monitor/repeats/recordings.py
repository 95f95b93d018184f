"""Where in the air some recordings may have played. The recogniser then has to listen only there."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from monitor.archive.words import FRAME_S, FRAME_SAMPLES, WordFiles
from monitor.base.samples import RATE_HZ, Samples
from monitor.recognition.fingerprint.describe import blocks_of
from monitor.repeats.contours import Contours, air_codes
from monitor.repeats.model import WordModel
from monitor.repeats.query import QueryBuilder, Sought, contour_keys
from monitor.repeats.scan import seeds_in
from monitor.repeats.seeds import SeedTable
from store.index.records import Kind
from store.intervals import Interval, merged, within

LEAD_S = 120.0
"""A play may have begun this long before the first moment at which its words can be told."""

_PITCH_STEP = 1.0156  # A word tolerates about half of this either way.
_STEPS: dict[Kind, range] = {"spot": range(-6, 4), "music": range(-14, 19)}
"""The changes of pitch that the recogniser follows, inverted: here the recording is changed, and not the air."""
_NEAR_STEPS = range(-3, 4)  # The few percent by which stations change songs.
_PROBES, _CHANGED_PROBES = 32, 4
_JINGLE_S, _JINGLE_PROBES = (
    4.0,
    4,
)  # So short a recording has few chances to be hit, and gets this many times the probes.
_MOST_DIFFERENCE = 0.34
_SLOWEST = 1.25


def query_seconds(kind: Kind, duration_s: float) -> float:
    """How much a recording adds to a query."""
    return duration_s * len(_STEPS[kind])


def sought(model: WordModel, recordings: Iterable[tuple[Kind, Samples]], *, near_pitches: bool = False) -> Sought:
    builder, method = QueryBuilder(model.digest), model.method
    for kind, samples in recordings:
        extractor, done, count = method.extractor(), -method.lag_frames, len(samples) // FRAME_SAMPLES
        more = _JINGLE_PROBES if len(samples) < _JINGLE_S * RATE_HZ else 1
        steps = _NEAR_STEPS if near_pitches else _STEPS[kind]
        codes, probes, meter = defaultdict(list), defaultdict(list), Contours(method.lag_frames)
        for block, _ in blocks_of([samples], method.lag_samples):
            plain, contours = extractor.feed(block), meter.feed(block)
            for step in steps:
                frames = extractor.warped(_PITCH_STEP**step, done, len(plain.words)) if step else plain
                codes[step].append(air_codes(frames.words, contours))  # A contour hardly changes with the pitch.
                probes[step].append(frames.probes[:, : more * (_CHANGED_PROBES if step else _PROBES)].copy())
            done += len(plain.words)
        own = slice(method.lag_frames, method.lag_frames + count)
        for step in steps:
            part = np.concatenate(codes[step])[own]
            keys = np.concatenate(probes[step])[own], contour_keys(part, np.arange(len(part)))
            builder.add(part, np.hstack(keys))
    return Sought(builder.query(), tuple(builder.starts))


def possible_starts(data_dir: Path, wanted: Sought, stream: str, start: float, end: float) -> list[Interval]:
    """The parts of a stretch of air in which a play of the recordings may start or go on, merged and in order."""
    files, starts = WordFiles(data_dir, stream, wanted.query.model), np.array(wanted.starts)
    found: list[tuple[float, float]] = []
    for seeds in seeds_in(files, _table(wanted.query), start - 2, end + LEAD_S, 1, _MOST_DIFFERENCE):
        into_s = (seeds[:, 1] - starts[np.searchsorted(starts, seeds[:, 1], "right") - 1]) * FRAME_S
        at = seeds[:, 0] * FRAME_S
        found += zip((at - np.minimum(into_s * _SLOWEST, LEAD_S) - 1).tolist(), (at + 1).tolist(), strict=True)
    return within(merged(found), start, end)


_table = lru_cache(maxsize=1)(SeedTable)
