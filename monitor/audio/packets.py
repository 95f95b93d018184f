"""Reading a file's packets in batches, and following their timestamps across audio that the file lacks."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import av
from av.audio.stream import AudioStream
from av.container import InputContainer

from monitor.audio.containers import DAMAGE, packets_of

_BATCH_PACKETS = 128  # About three seconds: calls are few, and the arrays still fit the processor's cache.
_TIMED_FORMATS = {"flv", "matroska", "mpeg", "mpegts"}  # Their timestamps come from the sender's clock.
_JUMP_S = 0.5  # Timestamps that stray less than this from the audio are jitter.
_CONFIRMING_PACKETS = 32  # A damaged timestamp misdates fewer packets than this, so a real jump outlasts them.
_LONGEST_HOLE_S = 3600.0  # A longer jump is taken for a clock that was set anew.


class PacketBatches:
    """The packets of some tracks, up to their end or to damage that cannot be passed."""

    def __init__(self, container: InputContainer, tracks: Sequence[AudioStream], batch_s: float) -> None:
        self.ended = self.cut_off = False
        self.last_s = 0.0
        """The latest timestamp at the end of a batch."""
        self._tick_s = float(tracks[0].time_base or 0)  # Asking each packet for its time base is slow.
        self._batch_ticks = batch_s / self._tick_s if self._tick_s else math.inf
        packets = self._until_damage(packets_of(container, *tracks))
        timed = len(tracks) == 1 and self._tick_s and container.format.name.partition(",")[0] in _TIMED_FORMATS
        self._jumps = False
        self._packets = self._noting_jumps(packets) if timed else packets
        try:
            self._next = next(self._packets)
        except StopIteration:
            self.ended = True

    @property
    def jumped_to_s(self) -> float | None:
        """The timestamp of the next batch, if it is the first one or the timestamps jump there."""
        return _time_s(self._next) if self._jumps else None

    def batch(self) -> Iterator[av.Packet[Any]]:
        """Each packet is read only once the one before is decoded, so that their memory is reused. That saves 5%."""
        ticks, batch_ticks, packet = 0, self._batch_ticks, self._next
        yield packet
        for count, following in enumerate(self._packets, 1):
            ticks += packet.duration or 0
            if self._jumps or count == _BATCH_PACKETS or ticks >= batch_ticks:
                self._next = following
                break
            yield (packet := following)
        else:
            self.ended = True
        self.last_s = max(self.last_s, _time_s(packet) or 0)

    def _noting_jumps(self, packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
        """Each packet, while `_jumps` says whether the timestamps begin or make a lasting jump there."""
        ahead, jump_ticks = deque(islice(packets, _CONFIRMING_PACKETS)), _JUMP_S / self._tick_s
        due: int | None = None
        while ahead:
            packet = ahead.popleft()
            ahead.extend(islice(packets, 1))
            stamp, length = packet.pts, packet.duration or 0
            jumps = stamp is not None and (due is None or abs(stamp - due) > jump_ticks)
            if jumps and due is not None:
                later = ahead[-1].pts if ahead else None
                jumps = later is not None and abs(later - due - len(ahead) * length) > jump_ticks
            due = stamp if jumps else due
            if due is not None:
                due += length
            self._jumps = jumps
            yield packet

    def _until_damage(self, packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
        try:
            yield from packets
        except DAMAGE:
            self.cut_off = True


class FileTime:
    """Seconds into a file. They count the audio that was decoded, and the holes that its timestamps show."""

    def __init__(self) -> None:
        self.now_s = 0.0
        self._zero_s: float | None = None

    def hole_before(self, timestamp_s: float, held_s: float) -> float:
        """How much audio is missing before a packet, or 0. `held_s` has been decoded, but is not counted yet."""
        reached_s = self.now_s + held_s
        hole_s = 0.0 if self._zero_s is None else timestamp_s - self._zero_s - reached_s
        if self._zero_s is None or not -_JUMP_S <= hole_s <= _LONGEST_HOLE_S:
            self._zero_s = timestamp_s - reached_s
            return 0
        return hole_s if hole_s > _JUMP_S / 2 else 0


def _time_s(packet: av.Packet[Any]) -> float | None:
    return None if packet.pts is None or not packet.time_base else packet.pts * float(packet.time_base)
