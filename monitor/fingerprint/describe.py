"""A whole recording as the index stores it."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from monitor.fingerprint import waveform
from monitor.fingerprint.block import Block, Blocks
from monitor.fingerprint.method import REFERENCE_PROBES, Frames, Method
from monitor.samples import Samples
from store.index.records import Description, Fingerprints


class Keeper:
    """Picks the frames that a reference keeps: one in `stride`, with the first centred on the first sample."""

    def __init__(self, method: Method) -> None:
        self._method, self._listener = method, method.listener()
        self._next = -method.lag_frames

    def feed(self, block: Block, length_samples: int) -> Frames:
        """`length_samples` is how much audio has come so far, without the silence that ends it."""
        frames, stride = self._listener.feed(block), self._method.stride
        end = -(-length_samples // self._method.hop_samples) - self._next
        kept = slice(max(-self._next, -self._next % stride), max(end, 0), stride)
        self._next += len(frames.bias)
        probes = frames.probes[kept, :REFERENCE_PROBES]
        return Frames(frames.words[kept].copy(), probes.copy(), frames.weights[kept].copy(), frames.bias[kept].copy())


def describe(samples: Samples, methods: Sequence[Method]) -> Fingerprints:
    return describe_with_frames([samples], methods)[0]


def describe_with_frames(pieces: Iterable[Samples], methods: Sequence[Method]) -> tuple[Fingerprints, list[Frames]]:
    """Also returns the frames that were kept, for each method. The audio itself is not held."""
    whitener, signs, levels_db, length = waveform.Whitener(), [], [], 0

    def whiten(block: Block, length_samples: int) -> None:
        nonlocal length
        heard, length = whitener.feed(block), length_samples
        signs.append(heard.planes[:, waveform.REAL].copy())
        levels_db.append(heard.levels_db)

    kept = frames_of(pieces, methods, whiten)
    hops = slice(waveform.LAG_HOPS, waveform.LAG_HOPS + -(-length // waveform.HOP_SAMPLES))
    stored = waveform.Waveform(np.concatenate(signs)[hops].ravel(), np.concatenate(levels_db)[hops])
    return Fingerprints(descriptions_of(kept, methods), stored.to_bytes()), kept


def descriptions_of(kept: Sequence[Frames], methods: Sequence[Method]) -> dict[str, Description]:
    return {method.name: method.describe(frames) for method, frames in zip(methods, kept, strict=True)}


def frames_of(
    pieces: Iterable[Samples], methods: Sequence[Method], also: Callable[[Block, int], None] = lambda *_: None
) -> list[Frames]:
    """The frames that a reference would keep under each method. `also` gets what `blocks_of` gives."""
    keepers: list[tuple[Keeper, list[Frames]]] = [(Keeper(method), []) for method in methods]
    for block, length in blocks_of(pieces, max((method.lag_samples for method in methods), default=0)):
        for keeper, parts in keepers:
            parts.append(keeper.feed(block, length))
        also(block, length)
    return [_joined(parts) for _, parts in keepers]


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
