"""What a source reports. Times are Unix seconds at which the audio was on the air."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from monitor.base.balance import Balance
    from monitor.base.codec import Codec
    from monitor.base.samples import Samples


@dataclass(frozen=True, slots=True)
class Packets:
    """Audio as the sender compressed it."""

    codec: Codec
    packets: list[bytes]
    """Copies, since FFmpeg's own packets would fragment the heap while they wait."""


@dataclass(frozen=True, slots=True)
class Pcm:
    """Audio as a sound card gave it, or decoded from packets that could not be replayed. Shape (frames, channels)."""

    frames: NDArray[np.float32]
    rate_hz: int
    decoded_from: Codec | None = None


@dataclass(frozen=True, slots=True)
class Audio:
    """Up to a few seconds of audio. It starts where the last ended, unless a `SourceUp` or a `Gap` came between.

    `end - start` differs a little from the samples' length, which is how the sender's clock is kept to ours.
    """

    start: float
    end: float
    samples: Samples
    original: Packets | Pcm
    original_start: float
    """When `original` starts. That is a little after `start`, because resampling holds some audio back."""
    balance: Balance | None = None
    """How its channels compare, if it had several."""


@dataclass(frozen=True, slots=True)
class SourceUp:
    """Audio follows from `at` on: the first, or the first since a `SourceDown`."""

    at: float
    source: str
    """The URL, without its secrets, or the device."""
    connected_at: float | None
    """When this connection's first sample aired. None where all listeners get the same audio, as from a card."""


@dataclass(frozen=True, slots=True)
class SourceDown:
    """There is no audio from `at` on. It comes again during an outage only if the cause changes."""

    at: float
    cause: str


@dataclass(frozen=True, slots=True)
class Gap:
    """An outage that is already over: audio was lost or dropped while the connection lasted."""

    start: float
    end: float
    cause: str
    planned: bool = False
    """Whether it is part of the station's normal working, and so no reason for an alert."""


@dataclass(frozen=True, slots=True)
class SourceTitle:
    """The station's own now-playing text changed."""

    at: float
    text: str


SourceEvent = Audio | SourceUp | SourceDown | Gap | SourceTitle
