"""Training `learned`: the projections on which a recording and its degraded copy agree most.

They have a closed form, a generalised eigenproblem on the covariances of the pairs. Steady words maximise the plain
agreement. Moving words maximise the agreement that is left once each clip's mean is taken away, so the same recording
a few seconds off is their hard negative.
"""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
import soxr
from numpy.typing import NDArray

from monitor.base.samples import RATE_HZ, Samples
from monitor.recognition.fingerprint import ripples
from monitor.recognition.fingerprint.describe import blocks_of
from monitor.recognition.fingerprint.learned import INPUTS, REGION_BANDS, REGIONS, WORD_BITS, Learned
from monitor.training.degradation import Broadcast
from monitor.training.material import Material, require_audio
from monitor.training.trainers import Trained

_CLIP_FRAMES = 104  # 4.8 s
_CLIP_SAMPLES = _CLIP_FRAMES * Learned.hop_samples
_CUT_SAMPLES = 2 * _CLIP_SAMPLES
_EVERY_SAMPLES = 20 * RATE_HZ
_SPEECH_SHARE = 0.1  # Of the clips, since references can be speech too.
_NEEDED_S = 300.0
_QUIETEST_RMS = 1e-3
_RIDGE = 0.02

Features = NDArray[np.float32]
"""Shape (REGIONS, frames, INPUTS)."""


class _Moments:
    """Running sums over pairs, for each region."""

    def __init__(self) -> None:
        self.frames = 0
        self.clean_sum = np.zeros((REGIONS, INPUTS))
        self.clean, self.both, self.steady, self.moving = np.zeros((4, REGIONS, INPUTS, INPUTS))

    def add(self, clean: Features, degraded: Features) -> None:
        self.frames += clean.shape[1]
        self.clean_sum += clean.sum(axis=1)
        self.clean += clean.mT @ clean
        # Only the signs are kept, so a frame's direction matters and its length does not.
        a, b = (side / np.linalg.norm(side, axis=2, keepdims=True).clip(1e-3) for side in (clean, degraded))
        self.both += (a.mT @ a + b.mT @ b) / 2
        self.steady += a.mT @ b
        self.moving += (a - a.mean(axis=1, keepdims=True)).mT @ b


def train(material: Material) -> Trained:
    rng = np.random.default_rng(material.seed)
    talk = material.talk()
    broadcast, moments, sounding_s = Broadcast(talk, speech=0.75), _Moments(), 0.0
    for track in material.tracks("Training"):
        for cut in _cuts(track, rng):
            sounding_s += min(len(track), _EVERY_SAMPLES) / RATE_HZ
            moments.add(*_pair(cut, broadcast, rng))
            if talk is not None and len(talk) > _CUT_SAMPLES and rng.random() < _SPEECH_SHARE:
                moments.add(*_pair(talk[rng.integers(len(talk) - _CUT_SAMPLES) :][:_CUT_SAMPLES], broadcast, rng))
    require_audio(sounding_s, _NEEDED_S)

    mean = moments.clean_sum / moments.frames
    projections = np.empty((REGIONS, INPUTS, 2 * WORD_BITS))
    for region in range(REGIONS):
        covariance = moments.clean[region] / moments.frames - np.outer(mean[region], mean[region])
        for word, agreement in enumerate((moments.steady[region], moments.moving[region])):
            best = _most_agreeing(agreement, moments.both[region])
            best /= np.sqrt(np.einsum("ib,ij,jb->b", best, covariance, best))
            # A rotation shares the robust directions out among all bits.
            rotation = np.linalg.qr(rng.standard_normal((WORD_BITS, WORD_BITS))).Q
            projections[region, :, word * WORD_BITS : (word + 1) * WORD_BITS] = best @ rotation
    tables = {
        "projections": projections.mT.astype(np.float32),
        "centres": np.einsum("ri,rib->rb", mean, projections).astype(np.float32),
    }
    return Trained(tables, {"pairs": moments.frames})


def _most_agreeing(agreement: NDArray[np.float64], covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    ridge = np.eye(INPUTS) * np.trace(covariance) / INPUTS * _RIDGE
    vectors: NDArray[np.float64] = scipy.linalg.eigh((agreement + agreement.T) / 2, covariance + ridge)[1]
    return vectors[:, -WORD_BITS:].copy()


def _cuts(track: Samples, rng: np.random.Generator) -> Iterator[Samples]:
    for start in range(0, len(track) - _CUT_SAMPLES, _EVERY_SAMPLES):
        cut = track[start + rng.integers(min(_EVERY_SAMPLES, len(track) - _CUT_SAMPLES - start)) :][:_CUT_SAMPLES]
        if cut.std() > _QUIETEST_RMS:
            yield cut


def _pair(cut: Samples, broadcast: Broadcast, rng: np.random.Generator) -> tuple[Features, Features]:
    """A clip at a random speed, for variety, and a copy that is as far off in time and pitch as a stream can be."""
    clean = soxr.resample(cut, np.exp(rng.uniform(-0.25, 0.3)), 1, "LQ")
    pitch = 1 + rng.uniform(-0.008, 0.008) * (rng.random() < 0.3)
    copy = broadcast(soxr.resample(clean, pitch, 1, "LQ"), rng)
    middle = len(clean) // 2
    shifted = round(middle / pitch + rng.uniform(-0.5, 0.5) * Learned.hop_samples)
    return _features(clean, middle), _features(copy, shifted)


def _features(samples: Samples, middle: int) -> Features:
    stream = ripples.Ripples()
    clip = samples[middle - _CLIP_SAMPLES // 2 :][:_CLIP_SAMPLES]
    rows = np.concatenate([stream.feed(block) for block, _ in blocks_of([clip], 0)])[
        2 * ripples.LAG_FRAMES : _CLIP_FRAMES
    ]
    return rows.reshape(-1, ripples.COURSES, REGIONS, REGION_BANDS).transpose(2, 0, 1, 3).reshape(REGIONS, -1, INPUTS)
