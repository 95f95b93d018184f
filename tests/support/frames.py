"""Running a method over samples, and scoring its frames as the contract says."""

from dataclasses import fields
from itertools import cycle

import numpy as np

from monitor.base.samples import RATE_HZ, TICK_SAMPLES
from monitor.recognition.fingerprint.block import PAST_SAMPLES, Block
from monitor.recognition.fingerprint.method import Frames
from monitor.recognition.fingerprint.registry import load_method, shipped_model


def shipped(name):
    return load_method(name, shipped_model(name))


def tones(amplitudes_by_hz, seconds=4):
    time_s = np.arange(seconds * RATE_HZ) / RATE_HZ
    return sum(level * np.sin(2 * np.pi * hz * time_s) for hz, level in amplitudes_by_hz.items()).astype(np.float32)


def block_of(samples):
    return Block(np.pad(samples[: len(samples) // TICK_SAMPLES * TICK_SAMPLES], (PAST_SAMPLES, 0)))


def heard(method, samples, ticks=(1000,)):
    """A stream's frames, fed in blocks of these numbers of ticks in turn."""
    extractor, padded, parts = method.extractor(), np.pad(samples, (PAST_SAMPLES, 0)), []
    start, end = 0, len(samples) // TICK_SAMPLES * TICK_SAMPLES
    for count in cycle(ticks):
        stop = min(start + count * TICK_SAMPLES, end)
        parts.append(extractor.feed(Block(padded[start : stop + PAST_SAMPLES])))
        if (start := stop) == end:
            break
    return Frames(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Frames)))


def as_reference(method, frames):
    kept = slice(method.lag_frames, None, method.stride)
    return Frames(*(getattr(frames, each.name)[kept] for each in fields(Frames)))


def scores(frames, codes):
    """Of each frame against the code of the same number."""
    bits = np.unpackbits(codes.view(np.uint8), axis=1, bitorder="little")[:, : frames.weights.shape[1]]
    return frames.bias + (frames.weights * bits).sum(axis=1)
