"""Decoding the recorded air, and making the words that it lacks."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

import av
import numpy as np

from monitor.archive.archive import Archive, RecordedBlock
from monitor.archive.playback import decoder_for
from monitor.archive.words import SILENT, WordFiles, Words, frame_at
from monitor.audio.decoding import Decoder
from monitor.base.codec import Codec
from monitor.base.samples import RATE_HZ, Samples
from monitor.pipeline.anchors import Anchors
from monitor.pipeline.word_tap import WordTap
from monitor.recognition.fingerprint.block import Block, Blocks
from monitor.repeats.model import WordModel
from store.intervals import within

_CONTEXT_S = 2.0  # A decoder needs a run-up, and a word describes the sound on both sides of it.
_STEP_S = 3600.0  # This bounds the memory.


class Replay:
    """Decodes recorded blocks that follow on without a gap, and notes in `anchors` when their samples aired."""

    def __init__(self, anchors: Anchors) -> None:
        self._anchors = anchors
        self._codec: Codec | None = None
        self._decoder: Decoder | None = None
        self.decoded_s = 0.0

    def decode(self, recorded: RecordedBlock) -> Samples:
        if self._decoder is None:
            self._decoder = Decoder(decoder_for(recorded.head.codec))
        elif recorded.head.codec != self._codec:
            self._decoder.switch(decoder_for(recorded.head.codec))
        self._codec = recorded.head.codec
        self._anchors.note(self.decoded_s + self._decoder.held_s, recorded.block.first_sample_at)
        return self._counted(self._decoder.decode(map(av.Packet, recorded.block.packets)))

    def finish(self) -> Samples:
        return self._counted(self._decoder.finish() if self._decoder else np.empty(0, np.float32))

    def _counted(self, samples: Samples) -> Samples:
        self.decoded_s += len(samples) / RATE_HZ
        return samples


def complete_words(data_dir: Path, model: WordModel, stream: str, start: float, end: float) -> None:
    """Make words for whatever held air has none in a stretch of time."""
    archive, files = Archive(data_dir), WordFiles(data_dir, stream, model.digest)
    for span in archive.rolling_spans(stream, start, end):
        for step in np.arange(span.start, span.end, _STEP_S).tolist():
            for low, high in files.lacking(*within([span], step, step + _STEP_S)[0]):
                for words in _words_of(archive.recorded_blocks(stream, low - _CONTEXT_S, high + _CONTEXT_S), model):
                    skipped = max(0, frame_at(low) - words.first)
                    files.add(words.first + skipped, words.codes[skipped : max(0, frame_at(high) - words.first)])
                # What is damaged gives no words, and must not be decoded again by every search.
                files.add(frame_at(low), np.tile(SILENT, (frame_at(high) - frame_at(low), 1)))


def _words_of(blocks: Iterable[RecordedBlock], model: WordModel) -> Iterator[Words]:
    for run in replayed(blocks, partial(WordTap, model), model.method.lag_samples):
        yield run.tap.take(run.anchors.instant_of, run.replay.decoded_s)


class Tap(Protocol):
    def hear(self, block: Block) -> None: ...


_Tap = TypeVar("_Tap", bound=Tap)


class ReplayedRun(Generic[_Tap]):
    """Recorded air that has no gap, and the tap that hears it."""

    def __init__(self, tap: _Tap, start: float) -> None:
        self.tap, self.anchors, self._blocks = tap, Anchors(start), Blocks()
        self.replay = Replay(self.anchors)

    def hear(self, samples: Samples) -> None:
        for block in self._blocks.feed(samples):
            self.tap.hear(block)

    def finish(self, silence_samples: int) -> Self:
        self.hear(self.replay.finish())
        for block in self._blocks.flush(silence_samples):
            self.tap.hear(block)
        return self


def replayed(
    blocks: Iterable[RecordedBlock], new_tap: Callable[[], _Tap], silence_samples: int
) -> Iterator[ReplayedRun[_Tap]]:
    """Each run of these blocks, once a new tap has heard all of it and then this much silence."""
    run: ReplayedRun[_Tap] | None = None
    for recorded in blocks:
        if run is None or not recorded.joined:
            if run:
                yield run.finish(silence_samples)
            run = ReplayedRun(new_tap(), recorded.block.first_sample_at)
        run.hear(run.replay.decode(recorded))
    if run:
        yield run.finish(silence_samples)
