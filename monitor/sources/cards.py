"""Capturing from sound cards. A card can be opened only once, so the streams on its channels share one capture."""

import threading
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import structlog
from numpy.typing import NDArray

from monitor.audio.conversion import Converter
from monitor.sources.devices import Device, find_again, find_device, list_devices, port_of, portaudio
from monitor.sources.events import Pcm
from monitor.sources.transport import Attempt, Loss, Pieces, SourceError, UndatedAudio

_READ_S = 0.1
_BUFFER_S = 0.5  # The card's own buffer rides out a thread that is held up for this long.
_MOST_READS = 100  # When this many wait for a stream to take them, the card is left to overrun.
_BLOCK_READS = 10
_OVERRUN = Loss("the sound card overran")


@dataclass(eq=False)
class _Tap:
    """One stream's share of a capture."""

    wanted: str
    channels: tuple[int, ...] | None
    reads: deque[Pcm | Loss | SourceError] = field(default_factory=deque)
    closed: bool = False


_lock = threading.Lock()  # It guards what follows, and every call to PortAudio but reading.
_taps: dict[Device, list[_Tap]] = {}
_first_found: dict[str, Device] = {}
"""The card that each `device` of the config first meant. No other card may stand in for it."""


async def card_pieces(attempt: Attempt) -> Pieces:
    assert attempt.stream.device is not None
    attempt.symptom = "the sound card gives no audio"
    tap, converter = _Tap(attempt.stream.device, attempt.stream.channels), Converter()
    unsent: list[NDArray[np.float32]] = []  # One short read can vanish into the resampler.
    held_s = 0.0
    threading.Thread(target=_join, args=[tap], name="capture", daemon=True).start()
    try:
        while True:
            await attempt.next_poll()
            for _ in range(_MOST_READS // _BLOCK_READS):
                reads: list[Pcm] = []
                while tap.reads and isinstance(read := tap.reads[0], Pcm) and len(reads) < _BLOCK_READS:
                    reads.append(read)
                    tap.reads.popleft()
                if reads:
                    held_s, rate_hz = held_s if unsent else converter.held_s, reads[0].rate_hz
                    unsent.append(np.concatenate([read.frames for read in reads]))
                    if len(samples := converter.feed(unsent[-1], rate_hz)):
                        yield UndatedAudio(
                            samples, Pcm(np.concatenate(unsent), rate_hz), held_s, balance=converter.balance
                        )
                        unsent = []
                if tap.reads and not isinstance(fault := tap.reads[0], Pcm):
                    if isinstance(fault, SourceError):
                        raise fault
                    tap.reads.popleft()
                    yield fault
    finally:
        tap.closed = True


def _join(tap: _Tap) -> None:
    """Add the tap to its card's capture. The first tap's thread goes on to do the capturing."""
    try:
        with _lock:
            device = _find(tap.wanted)
            tap.channels = tap.channels or (1, 2)[: device.channel_count]
            if max(tap.channels) > device.channel_count:
                raise SourceError(f"the sound card has no channel {max(tap.channels)}, only {device.channel_count}")
            taps = _taps.setdefault(device, [])
            taps.append(tap)
            if len(taps) > 1:
                return
    except SourceError as error:
        tap.reads.append(error)
        return
    _Capture(device, taps).run()


def _find(wanted: str) -> Device:
    if not _taps:  # PortAudio looks for cards only when it starts, and starting again would end any capture.
        portaudio()._terminate()
        portaudio()._initialize()
    if first := _first_found.get(wanted):
        return find_again(wanted, first, list_devices())
    device = _first_found[wanted] = find_device(wanted, list_devices())
    if device.port and not wanted.startswith("port:"):
        advice = "after a restart this name may mean another sound card; name the card by its port"
        structlog.get_logger().warning(advice, device=wanted, port=device.port)
    return device


class _Capture:
    def __init__(self, device: Device, taps: list[_Tap]) -> None:
        self._device, self._taps = device, taps

    def run(self) -> None:
        try:
            while channel_count := self._channels_needed():
                self._read(channel_count)
        except portaudio().PortAudioError as error:
            self._fail(SourceError(f"the sound card failed or was unplugged: {error.args[0]}"))
        except SourceError as error:
            self._fail(error)

    def _fail(self, error: SourceError) -> None:
        with _lock:
            del _taps[self._device]
        for tap in self._taps:
            tap.reads.append(SourceError(str(error)))

    def _channels_needed(self) -> int:
        """How many channels to open the card with, or 0 if no stream is left."""
        with _lock:
            self._taps[:] = [tap for tap in self._taps if not tap.closed]
            if not self._taps:
                del _taps[self._device]
                return 0
            return max(min(2, self._device.channel_count), *(max(tap.channels or ()) for tap in self._taps))

    def _read(self, channel_count: int) -> None:
        """Capture until no stream is left, or one needs more channels."""
        device = self._device
        with _lock:
            card = portaudio().InputStream(device.rate_hz, 0, device.index, channel_count, "float32", _BUFFER_S)
        try:
            if port_of(device.name) != device.port:
                raise SourceError("another sound card has taken this one's number")
            card.start()
            while taps := [tap for tap in self._taps if not tap.closed]:
                if any(max(tap.channels or ()) > channel_count for tap in taps):
                    return
                if any(len(tap.reads) >= _MOST_READS for tap in taps):
                    portaudio().sleep(round(_READ_S * 1000))
                    continue
                frames, overran = card.read(round(_READ_S * device.rate_hz))
                for tap in taps:
                    tap.reads.extend([_OVERRUN] * overran + [Pcm(_select(frames, tap), device.rate_hz)])
                if len(taps) < len(self._taps):
                    with _lock:
                        self._taps[:] = [tap for tap in self._taps if not tap.closed]
        finally:
            with _lock:
                card.close()


def _select(frames: NDArray[np.float32], tap: _Tap) -> NDArray[np.float32]:
    return frames[:, [channel - 1 for channel in tap.channels or ()]]
