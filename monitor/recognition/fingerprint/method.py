"""What a method must do, so that it can share the index, the votes and the fusion with the others."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from monitor.base.samples import TICK_SAMPLES
from monitor.recognition.fingerprint.block import Block
from store.index.records import Description, Layout

Model = dict[str, NDArray[Any]]
"""A method's trained tables: plain arrays by name. Empty for a method that needs no training."""

WARP_MEMORY_SAMPLES = 54 * TICK_SAMPLES
"""How far back a play with a changed pitch can get its start: 20 s."""
REFERENCE_PROBES = 32
"""How many of each frame's probes are kept to describe a reference."""


@dataclass(frozen=True, slots=True)
class Frames:
    """Consecutive frames of a stream, as one method hears them. The first axis of each array is the frame.

    A frame scores against a frame of a reference as `bias` plus the `weights` of the bits that are set in the
    reference's code. The score is a log-likelihood ratio in nats, of "this is a copy of that" against "they are
    unrelated", tempered so that its sum over one frame in `stride` does not overstate the evidence.
    """

    words: NDArray[np.uint16]
    """Shape (frames, words a frame)."""
    probes: NDArray[np.int32]
    """Shape (frames, probes a frame): the keys to look up, the likeliest first, or -1. A silent frame has only -1."""
    weights: NDArray[np.float32]
    """Shape (frames, bits), for 16, 32… 128 bits. Bit `b` is bit `b % 64` of the code's column `b // 64`.
    All zero for a silent frame."""
    bias: NDArray[np.float32]


class Extractor(ABC):
    """One method's state on one stream."""

    @abstractmethod
    def feed(self, block: Block) -> Frames:
        """Return one frame for each `hop_samples` of the block. How ticks are grouped into blocks changes no bit.

        Frame `i` of the stream is centred on sample `(i - lag_frames) * hop_samples`, to within a hop, and the stream
        is taken to be silent before its first sample.
        """

    def warped(self, pitch: float, first: int, count: int) -> Frames:
        """Hear frames again as if their pitch had not been multiplied by `pitch`. Needed only with `hears_pitch`.

        Frame `first` is centred on sample `first * hop_samples`, at most `WARP_MEMORY_SAMPLES` before the last block.
        """
        raise NotImplementedError


class Method(ABC):
    """A way to turn samples into 16-bit words. It is built from its model, and holds no state of any stream."""

    name: ClassVar[str]
    layout: ClassVar[Layout]
    hop_samples: ClassVar[int]
    """Between the frames of a stream. It divides 512."""
    stride: ClassVar[int]
    """A reference keeps one frame in this many."""
    lag_frames: ClassVar[int]
    """How far a frame looks ahead."""
    hears_pitch: ClassVar[bool] = False
    """Whether its extractor can undo a change of pitch."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def lag_samples(self) -> int:
        return self.lag_frames * self.hop_samples

    @abstractmethod
    def extractor(self) -> Extractor:
        """Start on a stream."""

    @abstractmethod
    def describe(self, frames: Frames) -> Description:
        """Choose the codes and postings of a reference.

        `frames` are the reference's own, one in `stride`, with the first centred on its first sample.
        """
