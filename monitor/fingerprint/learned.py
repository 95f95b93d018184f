"""The method `learned`: eight 16-bit words a frame, the signs of projections that were trained on degraded audio.

Each quarter of the bands makes two words, so that a lost or buried part of the spectrum costs only its own. The
steady word follows what lasts, survives the most, and is the key in the index. The moving word follows what changes,
and tells the recording from others that hold the same notes.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.fingerprint import ripples
from monitor.fingerprint.block import SPECTRUM_HOP_SAMPLES, Block
from monitor.fingerprint.method import Frames, Listener, Method, Model
from monitor.fingerprint.model_file import table
from monitor.jit import kernel
from store.index.records import Description, Layout

REGIONS = 4
REGION_BANDS = ripples.BANDS // REGIONS
INPUTS = ripples.COURSES * REGION_BANDS
WORD_BITS = 16
WORDS = 2 * REGIONS
"""The steady words from low to high, then the moving ones."""

_COURSES = ripples.COURSES
_PADDED_INPUTS = 128
_DOUBTFUL_BITS = 5
_FLIPS = np.array(sorted(range(1 << _DOUBTFUL_BITS), key=lambda f: sum(b + 1.5 for b in range(8) if f >> b & 1)))
"""Which of a word's least certain bits each probe flips, the likeliest first."""

_WARPED_PROBES = 4

_FAINT = 1.0  # A word's length is typically 4. One far shorter, as a held tone's moving words are, counts for less.
_SILENT = 1e-4
_STEADY_NATS, _MOVING_NATS = 0.16, 0.20  # Unrelated music shares steady words more often than moving ones.
_BIAS_NATS = 1.0  # A frame breaks even at a quarter of a perfect match's score.
# A reference files each frame under one region's key, in turn. One of under 6 s needs as many chances to be hit, so
# it uses all regions, and the shorter it is, the more of each word's likely neighbours.
_SHORT_FRAMES, _MOST_FILED = 64, 8


class Learned(Method):
    name = "learned"
    layout = Layout(REGIONS << WORD_BITS, carries_codes=True)
    hop_samples = SPECTRUM_HOP_SAMPLES
    stride = 2
    lag_frames = ripples.LAG_FRAMES
    pitches = (1.016, 0.984, 1.031, 0.969, 1.046, 0.954)  # A word tolerates about 0.8%.

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        projections = table(model, "projections", np.float32, (REGIONS, 2 * WORD_BITS, INPUTS))
        self._projections = np.pad(projections, ((0, 0), (0, 0), (0, _PADDED_INPUTS - INPUTS)))
        self._centres = table(model, "centres", np.float32, (REGIONS, 2 * WORD_BITS))

    def listener(self) -> Listener:
        return _Listener(self)

    def frames(self, features: NDArray[np.float32], flips: NDArray[np.int64]) -> Frames:
        return Frames(*_words(_project(features, self._projections), self._centres, flips))

    def describe(self, frames: Frames) -> Description:
        count = len(frames.words)
        probes = frames.probes[:, : REGIONS * min(max(_SHORT_FRAMES // max(count, 1), 1), _MOST_FILED)]
        numbers, columns = np.nonzero(probes >= 0)
        if count > _SHORT_FRAMES:
            in_turn = columns == numbers % REGIONS
            numbers, columns = numbers[in_turn], columns[in_turn]
        keys = probes[numbers, columns].astype(np.uint32)
        return Description(frames.words.astype("<u2").view(np.uint64), keys, numbers.astype(np.uint32))


class _Listener(Listener):
    def __init__(self, method: Learned) -> None:
        self._method = method
        self._ripples = ripples.Ripples()

    def feed(self, block: Block) -> Frames:
        return self._method.frames(self._ripples.feed(block), _FLIPS)

    def warped(self, pitch: float, first: int, count: int) -> Frames:
        return self._method.frames(self._ripples.features(first, count, pitch), _FLIPS[:_WARPED_PROBES])


@kernel
def _project(features: NDArray[np.float32], projections: NDArray[np.float32]) -> NDArray[np.float32]:
    """Written out, since BLAS would round a frame differently according to its neighbours in the batch."""
    values = np.empty((len(features), REGIONS, 2 * WORD_BITS), np.float32)
    inputs = np.zeros(_PADDED_INPUTS, np.float32)
    for region in range(REGIONS):
        for frame in range(len(features)):
            for course in range(_COURSES):
                bands = features[frame, course, region * REGION_BANDS :]
                for band in range(REGION_BANDS):
                    inputs[course * REGION_BANDS + band] = bands[band]
            for bit in range(0, 2 * WORD_BITS, 4):  # Four sums at once keep the processor busy.
                weights, a, b, c, d = (
                    projections[region, bit:],
                    np.float32(0),
                    np.float32(0),
                    np.float32(0),
                    np.float32(0),
                )
                for n in range(_PADDED_INPUTS):
                    a, b = a + inputs[n] * weights[0, n], b + inputs[n] * weights[1, n]
                    c, d = c + inputs[n] * weights[2, n], d + inputs[n] * weights[3, n]
                out = values[frame, region, bit:]
                out[0], out[1], out[2], out[3] = a, b, c, d
    return values


@kernel
def _words(
    values: NDArray[np.float32], centres: NDArray[np.float32], flips: NDArray[np.int64]
) -> tuple[NDArray[np.uint16], NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    count = len(values)
    words, probes = np.zeros((count, WORDS), np.uint16), np.full((count, len(flips) * REGIONS), -1, np.int32)
    weights, bias = np.zeros((count, WORDS * WORD_BITS), np.float32), np.zeros(count, np.float32)
    sizes, flipped, doubtful = np.empty(WORD_BITS, np.int32), np.empty(1 << _DOUBTFUL_BITS, np.int64), 0
    for flip in flips:
        while flip >> doubtful:
            doubtful += 1
    for frame in range(count):
        bias[frame] = -_BIAS_NATS
        for word in range(WORDS):
            region, first = word % REGIONS, word // REGIONS * WORD_BITS
            raw, centre, out = (
                values[frame, region, first:],
                centres[region, first:],
                weights[frame, word * WORD_BITS :],
            )
            power, bits = np.float32(0), 0
            for bit in range(WORD_BITS):
                power += raw[bit] * raw[bit]
            if power < _SILENT:
                continue
            scale = np.float32(2 * (_STEADY_NATS if word < REGIONS else _MOVING_NATS) / np.sqrt(power + _FAINT))
            total = np.float32(0)
            for bit in range(WORD_BITS):
                out[bit] = (raw[bit] - centre[bit]) * scale
                total += out[bit]
                bits |= (out[bit] > 0) << bit
            words[frame, word] = bits
            bias[frame] -= total / 2
            if word >= REGIONS:
                continue
            # The bits of a positive float sort as it does, so a size with its bit's number at the end sorts too.
            patterns = out.view(np.int32)
            for bit in range(WORD_BITS):
                sizes[bit] = patterns[bit] & 0x7FFFFFF0 | bit
            flipped[0] = region << WORD_BITS | bits
            for rank in range(doubtful):
                least = sizes[0]
                for bit in range(WORD_BITS):
                    least = min(least, sizes[bit])
                sizes[least & 15] = 0x7FFFFFFF
                for combination in range(1 << rank):
                    flipped[combination + (1 << rank)] = flipped[combination] ^ 1 << (least & 15)
            for probe in range(len(flips)):
                probes[frame, probe * REGIONS + region] = flipped[flips[probe]]
    return words, probes, weights, bias
