"""`find`: every airing of a clip in the recorded air. It stores nothing."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

import numpy as np

from monitor.base.instants import rfc3339
from monitor.base.samples import RATE_HZ, Samples
from monitor.pipeline.air_questions import ClipAiring, FindQuestion
from monitor.pipeline.air_store import AirStore
from monitor.queries import Selection
from store.errors import UsageError
from store.intervals import within

SHORTEST_CLIP_S, LONGEST_FOUND_S = 0.8, 600.0
_SILENT_LEVEL = 1e-4


class AiringData(TypedDict):
    stream: str
    start: str
    end: str
    seconds: float
    coverage: float
    """The share of the clip that was heard."""
    confidence: float


def read_clip(path: Path | str) -> Samples:
    from monitor.audio import stream_file

    return np.concatenate([np.empty(0, np.float32), *stream_file(path, limit_s=LONGEST_FOUND_S)])


def find(air: AirStore, selection: Selection, clip: Samples) -> list[AiringData]:
    """The airings on the selection's streams and in its times, in order."""
    if len(clip) < SHORTEST_CLIP_S * RATE_HZ:
        raise UsageError(f"the clip lasts {len(clip) / RATE_HZ:.2f} s, and must last at least {SHORTEST_CLIP_S:g} s")
    if np.abs(clip).max() < _SILENT_LEVEL:
        raise UsageError("the clip is silent")
    windows = {stream: within(air.spans(stream), *window) for stream, window in selection.windows.items()}
    return [
        {
            "stream": airing.stream,
            "start": rfc3339(airing.start, selection.zones[airing.stream]),
            "end": rfc3339(airing.end, selection.zones[airing.stream]),
            "seconds": round(airing.end - airing.start, 3),
            "coverage": round(airing.coverage, 3),
            "confidence": round(airing.confidence, 3),
        }
        for airing in _once_each(air.ask(FindQuestion(windows, clip.tobytes())))
        if airing.start in selection.windows[airing.stream]
    ]


def _once_each(airings: Iterable[ClipAiring]) -> list[ClipAiring]:
    """During a hand-over two nodes record the same air. The one that heard more of an airing counts."""
    kept: list[ClipAiring] = []
    for airing in sorted(airings):
        if kept and kept[-1].stream == airing.stream and kept[-1].end > (airing.start + airing.end) / 2:
            kept[-1] = max(kept[-1], airing, key=lambda each: each.coverage)
        else:
            kept.append(airing)
    return sorted(kept, key=lambda airing: (airing.start, airing.stream))
