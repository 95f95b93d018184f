"""The method `learned`: eight 16-bit words a frame, the signs of projections that were trained on degraded audio.

Each quarter of the bands makes two words, so that a lost or buried part of the spectrum costs only its own. The
steady word follows what lasts, survives the most, and is the key in the index. The moving word follows what changes,
and tells the recording from others that hold the same notes.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.kernels.jit import kernel, lean_kernel
from monitor.kernels.lanes import LANES, as_bits, bit_patterns, filled, load, lowest, store, total, where
from monitor.kernels.sparse import SparseMatrix
from monitor.recognition.fingerprint import ripples
from monitor.recognition.fingerprint.block import SPECTRUM_HOP_SAMPLES, Block
from monitor.recognition.fingerprint.method import Extractor, Frames, Method, Model
from monitor.recognition.fingerprint.model_file import table
from store.index.records import Description, Layout

REGIONS = 4
REGION_BANDS = ripples.BANDS // REGIONS
INPUTS = ripples.COURSES * REGION_BANDS
WORD_BITS = 16
WORDS = 2 * REGIONS
"""The steady words from low to high, then the moving ones."""

_BITS = np.arange(WORD_BITS, dtype=np.int32)
_DOUBTFUL_BITS = 5


def _flips(probes: int) -> NDArray[np.int32]:
    """For each of a word's least certain bits, all ones in the columns of the probes that flip it.

    The likeliest probes come first, and the regions take turns.
    """
    flips = sorted(range(1 << _DOUBTFUL_BITS), key=lambda flip: sum(b + 1.5 for b in range(8) if flip >> b & 1))
    ranks = np.arange(max(flips[:probes]).bit_length())
    masks: NDArray[np.int32] = -(np.repeat(flips[:probes], REGIONS) >> ranks[:, None] & 1).astype(np.int32)
    return masks


_FLIPS, _WARPED_FLIPS = _flips(32), _flips(4)

_FAINT = 1.0  # A word's length is typically 4. One far shorter, as a held tone's moving words are, counts for less.
_SILENT = 1e-4
_STEADY_NATS, _MOVING_NATS = 0.16, 0.20  # Unrelated music shares steady words more often than moving ones.
_BIAS_NATS = 1.0  # A frame breaks even at a quarter of a perfect match's score.
# A reference files each frame under one region's key, in turn. One of under 6 s needs as many chances to be hit, so
# it uses all regions, and the shorter it is, the more of each word's likely neighbours, up to `REFERENCE_PROBES`.
_SHORT_FRAMES = 64


class Learned(Method):
    name = "learned"
    layout = Layout(REGIONS << WORD_BITS, carries_codes=True)
    hop_samples = SPECTRUM_HOP_SAMPLES
    stride = 2
    lag_frames = ripples.LAG_FRAMES
    hears_pitch = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        projections = table(model, "projections", np.float32, (REGIONS, 2 * WORD_BITS, INPUTS))
        matrix = np.zeros((ripples.COURSES, REGIONS, REGION_BANDS, 2, REGIONS, WORD_BITS), np.float32)
        for region, projection in enumerate(projections):
            matrix[:, region, :, :, region] = projection.T.reshape(ripples.COURSES, REGION_BANDS, 2, WORD_BITS)
        self._projections = SparseMatrix(matrix.reshape(ripples.FEATURES, WORDS * WORD_BITS))
        centres = table(model, "centres", np.float32, (REGIONS, 2 * WORD_BITS))
        self._centres = centres.reshape(REGIONS, 2, WORD_BITS).swapaxes(0, 1).flatten()

    def extractor(self) -> Extractor:
        return _Extractor(self)

    def frames(self, features: NDArray[np.float32], flips: NDArray[np.int32]) -> Frames:
        count, weights = len(features), self._projections.apply(features)
        words, probes = np.empty((count, WORDS), np.uint16), np.empty((count, flips.shape[1]), np.int32)
        bias = np.empty(count, np.float32)
        _words(weights, self._centres, words, bias)
        _probes(weights, words, flips, probes)
        return Frames(words, probes, weights, bias)

    def describe(self, frames: Frames) -> Description:
        return Description(frames.words.astype("<u2").view(np.uint64), *postings_of(frames.probes))


def postings_of(probes: NDArray[np.int32]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The keys and the frames of a reference's postings, from its frames' probes."""
    count = len(probes)
    probes = probes[:, : REGIONS * max(_SHORT_FRAMES // max(count, 1), 1)]
    numbers, columns = np.nonzero(probes >= 0)
    if count > _SHORT_FRAMES:
        in_turn = columns == numbers % REGIONS
        numbers, columns = numbers[in_turn], columns[in_turn]
    return probes[numbers, columns].astype(np.uint32), numbers.astype(np.uint32)


class _Extractor(Extractor):
    def __init__(self, method: Learned) -> None:
        self._method = method
        self._ripples = ripples.Ripples()

    def feed(self, block: Block) -> Frames:
        return self._method.frames(self._ripples.feed(block), _FLIPS)

    def warped(self, pitch: float, first: int, count: int) -> Frames:
        return self._method.frames(self._ripples.features(first, count, pitch), _WARPED_FLIPS)


@lean_kernel
def _words(
    weights: NDArray[np.float32], centres: NDArray[np.float32], words: NDArray[np.uint16], bias: NDArray[np.float32]
) -> None:
    """Turn the projections in `weights` into the weights of their signs. Those of a silent word are zero."""
    for frame in range(len(weights)):
        sums = filled(np.float32(0))
        for word in range(WORDS):
            raw = load(weights, (frame, word * WORD_BITS))
            power, nats = total(raw * raw), np.float32(_STEADY_NATS if word < REGIONS else _MOVING_NATS)
            scale = (nats + nats) / np.sqrt(power + np.float32(_FAINT)) * (power >= _SILENT)
            weight = (raw - load(centres, word * WORD_BITS)) * scale
            store(weights, (frame, word * WORD_BITS), weight)
            words[frame, word] = as_bits(weight > 0)
            sums += weight
        bias[frame] = -_BIAS_NATS - total(sums) / 2


@kernel
def _probes(
    weights: NDArray[np.float32], words: NDArray[np.uint16], flips: NDArray[np.int32], probes: NDArray[np.int32]
) -> None:
    numbers, doubtful = load(_BITS, 0), np.empty((len(flips), LANES), np.int32)
    for frame in range(len(weights)):
        keys = filled(np.int32(-1))
        for region in range(REGIONS):
            own, weight = numbers & (REGIONS - 1) == region, load(weights, (frame, region * WORD_BITS))
            sounding = as_bits(weight == 0) != (1 << WORD_BITS) - 1
            keys = where(own, filled(np.int32(region << WORD_BITS | words[frame, region] if sounding else -1)), keys)
            # The bits of a positive float sort as it does, so a size with its bit's number at the end sorts too.
            sizes = bit_patterns(weight) & 0x7FFFFFF0 | numbers
            for rank in range(len(flips)):
                least = lowest(sizes)
                sizes = where(sizes == least, filled(np.int32(0x7FFFFFFF)), sizes)
                bit = filled(np.int32(sounding << (least & 15)))
                store(doubtful, (rank, 0), where(own, bit, load(doubtful, (rank, 0))))
        for column in range(0, probes.shape[1], LANES):
            flipped = keys
            for rank in range(len(flips)):
                flipped ^= load(doubtful, (rank, 0)) & load(flips, (rank, column))
            store(probes, (frame, column), flipped)
