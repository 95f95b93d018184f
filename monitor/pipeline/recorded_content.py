"""Labelling recorded air. It needs the archive, but neither a catalogue nor a journal."""

from collections.abc import Iterator
from pathlib import Path

from monitor.archive.archive import Archive
from monitor.pipeline.content_tap import ContentTap
from monitor.pipeline.replay import replayed
from store.journal.records import Stretch

_CONTEXT_S = 10.0  # A label depends on the sound on both sides of it.


def label_recorded(data_dir: Path, stream: str, start: float, end: float) -> Iterator[Stretch]:
    """The labels of the air that is held of a stretch of time, clipped to it."""
    blocks = Archive(data_dir).recorded_blocks(stream, start - _CONTEXT_S, end + _CONTEXT_S)
    for run in replayed(blocks, ContentTap, 0):
        run.tap.finish(run.replay.decoded_s)
        for each in run.tap.take(run.anchors.instant_of):
            if each.start < end and each.end > start:
                yield Stretch(max(each.start, start), min(each.end, end), each.content)
