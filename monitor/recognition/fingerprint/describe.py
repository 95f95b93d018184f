"""A whole recording as the index stores it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from monitor.base.samples import Samples
from monitor.recognition.fingerprint import waveform
from monitor.recognition.fingerprint.block import Block, Blocks
from monitor.recognition.fingerprint.method import REFERENCE_PROBES, Frames, Method
from store.index.records import Description, Fingerprints


class FramePicker:
    """Picks the frames that a reference keeps: one in `stride`, with the first centred on the first sample."""

    def __init__(self, method: Method) -> None:
        self._method, self._extractor = method, method.extractor()
        self._next = -method.lag_frames

    def feed(self, block: Block, length_samples: int) -> Frames:
        """`length_samples` is how much audio has come so far, without the silence that ends it."""
        frames, stride = self._extractor.feed(block), self._method.stride
        end = -(-length_samples // self._method.hop_samples) - self._next
        kept = slice(max(-self._next, -self._next % stride), max(end, 0), stride)
        self._next += len(frames.bias)
        probes = frames.probes[kept, :REFERENCE_PROBES]
        return Frames(frames.words[kept].copy(), probes.copy(), frames.weights[kept].copy(), frames.bias[kept].copy())


class _Kept:
    """The frames that a reference keeps under each method, gathered block by block."""

    def __init__(self, methods: Sequence[Method]) -> None:
        self.lag_samples = max((method.lag_samples for method in methods), default=0)
        self._parts: dict[FramePicker, list[Frames]] = {FramePicker(method): [] for method in methods}

    def feed(self, block: Block, length_samples: int) -> None:
        for picker, parts in self._parts.items():
            parts.append(picker.feed(block, length_samples))

    def frames(self) -> list[Frames]:
        return list(map(_joined, self._parts.values()))


def describe(samples: Samples, methods: Sequence[Method]) -> Fingerprints:
    return describe_with_frames([samples], methods)[0]


def describe_with_frames(pieces: Iterable[Samples], methods: Sequence[Method]) -> tuple[Fingerprints, list[Frames]]:
    """Also returns the frames that were kept, for each method. The audio itself is not held."""
    kept, whitener, length = _Kept(methods), waveform.Whitener(), 0
    signs, levels_db, peaks = [], [], []
    for block, length in blocks_of(pieces, kept.lag_samples):
        kept.feed(block, length)
        heard = whitener.feed(block)
        signs.append(heard.planes[:, waveform.REAL].copy())
        levels_db.append(heard.levels_db)
        peaks.append(heard.peaks())
    hops = slice(waveform.LAG_HOPS, waveform.LAG_HOPS + -(-length // waveform.HOP_SAMPLES))
    stored = waveform.Waveform(
        np.concatenate(signs)[hops].ravel(), np.concatenate(levels_db)[hops], np.concatenate(peaks)[hops]
    )
    frames = kept.frames()
    return Fingerprints(descriptions_of(frames, methods), stored.to_bytes()), frames


def descriptions_of(kept: Sequence[Frames], methods: Sequence[Method]) -> dict[str, Description]:
    return {method.name: method.describe(frames) for method, frames in zip(methods, kept, strict=True)}


def frames_of(pieces: Iterable[Samples], methods: Sequence[Method]) -> list[Frames]:
    """The frames that a reference would keep under each method."""
    kept = _Kept(methods)
    for block, length in blocks_of(pieces, kept.lag_samples):
        kept.feed(block, length)
    return kept.frames()


def blocks_of(pieces: Iterable[Samples], lag_samples: int) -> Iterator[tuple[Block, int]]:
    """A whole recording, and enough silence after it for a stage that looks this far ahead.

    Beside each block stands the number of samples that have come so far.
    """
    blocks, length = Blocks(), 0
    for samples in pieces:
        length += len(samples)
        yield from ((block, length) for block in blocks.feed(samples))
    yield from ((block, length) for block in blocks.flush(lag_samples + waveform.LAG_HOPS * waveform.HOP_SAMPLES))


def _joined(parts: list[Frames]) -> Frames:
    columns = zip(*((part.words, part.probes, part.weights, part.bias) for part in parts), strict=True)
    return Frames(*map(np.concatenate, columns))
