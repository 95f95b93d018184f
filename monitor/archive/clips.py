"""Cutting a stretch of the recorded air into a file that any player and browser can play."""

from __future__ import annotations

import io
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby
from math import inf
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer

from monitor.archive.archive import RUN_UP_S, Archive, NotHeldError, RecordedBlock, check_clip_length
from monitor.archive.playback import decoder_for, layout_of
from monitor.base.codec import Codec
from store.errors import AirtallyError

_SLIP_S = 0.1  # A gap or an overlap between packets that is shorter than this is left as it is.


@dataclass(frozen=True, slots=True)
class _Kind:
    muxer: str
    encoder: str
    options: dict[str, str]
    rate_hz: int | None = None
    """None keeps the air's own rate, as the lossless kinds do."""


_KINDS = {
    ".mp3": _Kind("mp3", "libmp3lame", {"b": "192k", "compression_level": "7"}, 44_100),
    ".m4a": _Kind("mp4", "aac", {"b": "160k", "aac_coder": "fast"}, 48_000),
    ".ogg": _Kind("ogg", "libopus", {"b": "128k", "compression_level": "5"}, 48_000),
    ".flac": _Kind("flac", "flac", {"compression_level": "2"}),
    ".wav": _Kind("wav", "pcm_s16le", {}),
}
_MUXER_OPTIONS = {"mp4": {"movflags": "faststart"}, "wav": {"rf64": "auto"}}
_SUFFIX_AS_RECEIVED = {"mp3": ".mp3", "aac": ".m4a", "vorbis": ".ogg", "opus": ".ogg"}
_LAYER_BITS, _LAYER_3 = 0b110, 0b010


@dataclass(frozen=True, slots=True)
class _Sound:
    """A packet, what it decodes to, and when that was on the air."""

    packet: av.Packet[Any]
    frame: av.AudioFrame
    start: float
    end: float


def write_clip(data_dir: Path, stream: str, start: float, end: float, path: Path, suffix: str | None = None) -> Path:
    """Write a stretch of a stream's air to `path` with a suffix added, and return that.

    Unless `suffix` asks for another kind of file, it holds the packets as they were received. Air with a gap or a
    change of codec in it cannot be stored so, and becomes FLAC with silence for what is missing. The clip starts and
    ends with the air that is held.
    """
    check_clip_length(start, end)
    archive = Archive(data_dir)
    sounds = (
        s for s in _sounds(archive.recorded_blocks(stream, start - RUN_UP_S, end)) if s.end > start and s.start < end
    )
    if not (first := next(sounds, None)):
        raise NotHeldError(f"that air of {stream} is not held: it was not recorded, or has been dropped since")
    codec = _sole_codec(archive.recorded_blocks(stream, start, end))
    as_received = _suffix_as_received(codec, first) if codec else None
    suffix = suffix or as_received or ".flac"
    kind, target = _KINDS[suffix.lower()], path.with_name(path.name + suffix)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        # An absolute path cannot be taken for an address.
        with av.open(str(draft.absolute()), "w", kind.muxer, _MUXER_OPTIONS.get(kind.muxer)) as container:
            if codec and suffix.lower() == as_received:
                _copy(container, codec, first.frame, chain([first], sounds))
            else:
                _encode(container, kind, first, chain([first], sounds))
        return draft.rename(target)
    except (av.FFmpegError, OSError) as error:
        raise AirtallyError(f"cannot write {target}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def _sole_codec(blocks: Iterable[RecordedBlock]) -> Codec | None:
    """The air's codec, or None if it has several or a gap."""
    last = None
    for recorded in blocks:
        if last and (recorded.head.codec != last.head.codec or recorded.block.start > last.block.end + _SLIP_S):
            return None
        last = recorded
    return last.head.codec if last else None


def _suffix_as_received(codec: Codec, first: _Sound) -> str | None:
    """None if browsers cannot play the codec. MPEG-TS calls all three layers of MPEG audio mp3."""
    if codec.name == "mp3" and bytes(first.packet)[1] & _LAYER_BITS != _LAYER_3:
        return None
    return _SUFFIX_AS_RECEIVED.get(codec.name)


def _sounds(blocks: Iterable[RecordedBlock]) -> Iterator[_Sound]:
    """Damaged packets are left out, and so is what a server sent again after a restart."""
    codec, reached = None, -inf
    for recorded in blocks:
        if recorded.head.codec != codec:
            codec = recorded.head.codec
            decoder = decoder_for(codec)
        at = recorded.block.first_sample_at
        for packet in map(av.Packet, recorded.block.packets):
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                continue
            for frame in frames:
                sound = _Sound(packet, frame, at, at := at + frame.samples / frame.sample_rate)
                if sound.start > reached - _SLIP_S:
                    reached = sound.end
                    yield sound


def _copy(container: OutputContainer, codec: Codec, like: av.AudioFrame, sounds: Iterable[_Sound]) -> None:
    # A stream that is made from a template opens no encoder, which would put its own set-up in the place of ours.
    with av.open(io.BytesIO(), "w", "null") as scratch:
        track = container.add_stream_from_template(scratch.add_stream(codec.name, like.sample_rate))
    assert isinstance(track, AudioStream)
    track.codec_context.layout, track.codec_context.extradata = layout_of(codec), codec.extradata
    position, last, time_base = 0, None, Fraction(1, like.sample_rate)
    for sound in sounds:
        length = round(sound.frame.samples * like.sample_rate / sound.frame.sample_rate)
        if (packet := sound.packet) is not last:
            packet.stream, packet.time_base, packet.duration = track, time_base, length
            packet.pts = packet.dts = position
            container.mux_one(packet)
        position, last = position + length, packet


def _encode(container: OutputContainer, kind: _Kind, first: _Sound, sounds: Iterable[_Sound]) -> None:
    rate_hz = kind.rate_hz or first.frame.sample_rate
    layout = "mono" if first.frame.layout.nb_channels == 1 else "stereo"
    track = container.add_stream(kind.encoder, rate_hz, dict(kind.options), layout=layout)
    assert isinstance(track, AudioStream)
    track.codec_context.thread_count = 1
    position = 0
    for frame in _frames(sounds, layout, rate_hz):
        frame.pts, frame.time_base = position, Fraction(1, rate_hz)
        position += frame.samples
        container.mux(track.encode(frame))
    container.mux(track.encode(None))


def _frames(sounds: Iterable[_Sound], layout: str, rate_hz: int) -> Iterator[av.AudioFrame]:
    """The sounds at one rate and channel layout, with silence in their gaps."""
    reached = inf
    for _, alike in groupby(sounds, lambda s: (s.frame.format.name, s.frame.layout.name, s.frame.sample_rate)):
        resampler = av.AudioResampler("s16", layout, rate_hz)
        for sound in alike:
            if sound.start > reached + _SLIP_S:
                yield from _silence(round((sound.start - reached) * rate_hz), layout, rate_hz)
            reached = sound.end
            yield from resampler.resample(sound.frame)
        yield from resampler.resample(None)


def _silence(count: int, layout: str, rate_hz: int) -> Iterator[av.AudioFrame]:
    for done in range(0, count, rate_hz):
        zeros = np.zeros((1, min(rate_hz, count - done) * av.AudioLayout(layout).nb_channels), np.int16)
        frame = av.AudioFrame.from_ndarray(zeros, "s16", layout)
        frame.sample_rate = rate_hz
        yield frame
