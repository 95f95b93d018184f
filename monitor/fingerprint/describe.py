"""A whole recording as the index stores it."""

from collections.abc import Iterator, Sequence

import numpy as np

from monitor.fingerprint import waveform
from monitor.fingerprint.block import Block, Blocks
from monitor.fingerprint.method import Frames, Method
from monitor.samples import Samples
from store.index.records import Fingerprints


def describe(samples: Samples, methods: Sequence[Method]) -> Fingerprints:
    return describe_with_frames(samples, methods)[0]


def describe_with_frames(samples: Samples, methods: Sequence[Method]) -> tuple[Fingerprints, list[Frames]]:
    """Also returns what `frames_of` would for each method."""
    listeners = [method.listener() for method in methods]
    heard: list[list[Frames]] = [[] for _ in methods]
    whitener, whitened = waveform.Whitener(), []
    for block in blocks_of(samples, max((method.lag_samples for method in methods), default=0)):
        for listener, parts in zip(listeners, heard, strict=True):
            parts.append(listener.feed(block))
        whitened.append(whitener.feed(block))
    whole = waveform.Heard.joined(whitened, -(-len(samples) // waveform.HOP_SAMPLES))
    stored = waveform.Waveform(whole.planes[:, waveform.REAL].ravel(), whole.levels_db)
    kept = [_kept(parts, method, len(samples)) for method, parts in zip(methods, heard, strict=True)]
    descriptions = {method.name: method.describe(frames) for method, frames in zip(methods, kept, strict=True)}
    return Fingerprints(descriptions, stored.to_bytes()), kept


def frames_of(samples: Samples, method: Method) -> Frames:
    """The frames that a reference keeps: one in `stride`, with the first centred on the first sample."""
    listener = method.listener()
    return _kept([listener.feed(block) for block in blocks_of(samples, method.lag_samples)], method, len(samples))


def blocks_of(samples: Samples, lag_samples: int) -> Iterator[Block]:
    """A whole recording, and enough silence after it for a stage that looks this far ahead."""
    blocks = Blocks()
    yield from blocks.feed(samples)
    yield from blocks.flush(lag_samples + waveform.LAG_HOPS * waveform.HOP_SAMPLES)


def _kept(parts: list[Frames], method: Method, length_samples: int) -> Frames:
    kept = slice(method.lag_frames, method.lag_frames + -(-length_samples // method.hop_samples), method.stride)
    columns = zip(*((part.words, part.probes, part.weights, part.bias) for part in parts), strict=True)
    return Frames(*(np.ascontiguousarray(np.concatenate(column)[kept]) for column in columns))
