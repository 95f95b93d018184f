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
        self._batch_s = batch_s
        packets = self._until_damage(packets_of(container, *tracks))
        timed = len(tracks) == 1 and container.format.name.partition(",")[0] in _TIMED_FORMATS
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
        length_s, batch_s, packet = 0.0, self._batch_s, self._next
        measured = batch_s < math.inf  # Asking a packet for its time base is slow.
        yield packet
        for count, following in enumerate(self._packets, 1):
            if measured:
                length_s += _length_s(packet)
            if self._jumps or count == _BATCH_PACKETS or length_s >= batch_s:
                self._next = following
                break
            yield (packet := following)
        else:
            self.ended = True
        self.last_s = max(self.last_s, _time_s(packet) or 0)

    def _noting_jumps(self, packets: Iterator[av.Packet[Any]]) -> Iterator[av.Packet[Any]]:
        for packet, jumps in _marking_jumps(packets):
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


def _marking_jumps(packets: Iterator[av.Packet[Any]]) -> Iterator[tuple[av.Packet[Any], bool]]:
    """Each packet, and whether the timestamps begin or make a lasting jump there."""
    ahead = deque(islice(packets, _CONFIRMING_PACKETS))
    due_s: float | None = None
    while ahead:
        packet = ahead.popleft()
        ahead.extend(islice(packets, 1))
        time_s, length_s = _time_s(packet), _length_s(packet)
        jumps = time_s is not None and (due_s is None or abs(time_s - due_s) > _JUMP_S)
        if jumps and due_s is not None:
            later_s = _time_s(ahead[-1]) if ahead else None
            jumps = later_s is not None and abs(later_s - due_s - len(ahead) * length_s) > _JUMP_S
        due_s = time_s if jumps else due_s
        if due_s is not None:
            due_s += length_s
        yield packet, jumps


def _time_s(packet: av.Packet[Any]) -> float | None:
    return None if packet.pts is None or not packet.time_base else packet.pts * float(packet.time_base)


def _length_s(packet: av.Packet[Any]) -> float:
    return (packet.duration or 0) * float(packet.time_base or 0)
