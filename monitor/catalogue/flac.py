"""Writing a small copy of a recording, at little cost.

FLAC spends nothing on low bits that are zero throughout a block. So rounding each block to a step that follows its
detail makes a lossy codec of it, which is many times faster than a perceptual one and which any player can read.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, Samples
from monitor.kernels.jit import kernel
from store.errors import StorageError
from store.index.environment import flush

_BLOCK_SAMPLES = 2048
_MAX_STEPS = 40  # Mean prediction error, in steps. It gives under 8 bits a sample, which is 40 MB an hour.
_PIECE_SAMPLES = 24 * _BLOCK_SAMPLES


def copied(pieces: Iterable[Samples], path: Path) -> Iterator[Samples]:
    """Pass audio on, and write its copy meanwhile. That is whole once the last piece has been passed."""
    options = {"frame_size": str(_BLOCK_SAMPLES), "lpc_type": "fixed", "compression_level": "0"}
    options |= {"min_prediction_order": "2", "max_prediction_order": "2"}
    try:
        with av.open(f"file:{path}", "w", "flac", container_options={"metadata_header_padding": "0"}) as container:
            track = container.add_stream("flac", RATE_HZ, options=options, layout="mono", format="s16")
            for number, samples in enumerate(_evenly(pieces)):
                frame = av.AudioFrame.from_ndarray(_rounded(samples)[np.newaxis], "s16", "mono")
                frame.sample_rate, frame.pts = RATE_HZ, number * _PIECE_SAMPLES
                container.mux(track.encode(frame))
                yield samples
            container.mux(track.encode(None))
        flush(path)
    except OSError as error:
        raise StorageError(f"cannot write to {path.parent}: {error.strerror}") from error


def _evenly(pieces: Iterable[Samples]) -> Iterator[Samples]:
    held: Samples = np.empty(0, np.float32)
    for samples in pieces:
        held = np.concatenate((held, samples))
        while len(held) >= _PIECE_SAMPLES:
            yield held[:_PIECE_SAMPLES]
            held = held[_PIECE_SAMPLES:]
    if len(held):
        yield held


@kernel
def _rounded(samples: Samples) -> NDArray[np.int16]:
    rounded = np.empty(len(samples), np.int16)
    for start in range(0, len(samples), _BLOCK_SAMPLES):
        block, target = samples[start : start + _BLOCK_SAMPLES], rounded[start : start + _BLOCK_SAMPLES]
        error = np.float32(0)
        for at in range(len(block) - 2):
            error += abs(block[at] - block[at + 1] - block[at + 1] + block[at + 2])
        step = 1
        while step * _MAX_STEPS * len(block) < error * 32768:
            step *= 2
        scale, top = np.float32(32768 / step), np.float32(32767 // step)
        for at in range(len(block)):
            target[at] = np.int32(min(max(np.rint(block[at] * scale), -top), top)) * np.int32(step)
    return rounded
