"""Opening untrusted bytes with FFmpeg, in such a way that they can lead to no other file or address."""

from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Discard

from monitor.audio.errors import AudioError
from monitor.base.codec import Codec

# Every one of these holds its audio itself. Playlists (hls, concat, dash, sdp) are left out on purpose.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,g722,gsm,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,"
    "mxf,nistsphere,nsv,nut,ogg,oma,rm,sox,tak,truehd,tta,voc,w64,wav,wv"
)
_GENERATE_TIMESTAMPS = 0x0001  # AVFMT_FLAG_GENPTS, which PyAV always sets.
_MOST_FAILURES = 100  # In a row.

DAMAGE = (av.InvalidDataError, BlockingIOError)
"""What a demuxer raises at bytes that make no sense."""


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def open_bytes(
    reader: Readable, head: bytes, options: Mapping[str, str] | None = None, format_name: str | None = None
) -> InputContainer:
    """Open a demuxer on the named format, or on whatever the bytes turn out to have. `head` is how they will begin."""
    confined = {**(options or {}), "protocol_whitelist": "none", "format_whitelist": _FORMATS}
    if head.startswith(b"RIFF"):  # FFmpeg would spend 4 ms searching PCM for hidden DTS.
        confined["max_probe_packets"] = "2"
    try:
        container = av.open(reader, "r", format_name, container_options=confined, metadata_errors="surrogateescape")
    except av.FFmpegError as error:
        raise AudioError("it is not audio in a known format, or it is damaged or cut off") from error
    container.flags &= ~_GENERATE_TIMESTAMPS  # Only video needs it, and it queues every packet.
    return container


def choose_track(container: InputContainer, track: AudioStream | None = None) -> AudioStream:
    """Have the demuxer skip all but one audio track: the given one, or else the main one."""
    chosen = track or container.streams.best("audio")
    if not isinstance(chosen, AudioStream):
        raise AudioError("it has no audio track")
    if chosen.codec_context is None:
        raise AudioError("its audio is in a codec that cannot be decoded")
    for stream in container.streams:
        if stream.index != chosen.index:
            stream.discard = Discard.all
    return chosen


def packets_of(container: InputContainer, *tracks: AudioStream) -> Iterator["av.Packet[Any]"]:
    """The packets that hold audio. After damage the demuxer is asked again, since most formats find their way back."""
    failures = 0
    while True:
        try:
            for packet in container.demux(*tracks):
                if packet.size:
                    failures = 0
                    yield packet
            return
        except IndexError:  # PyAV may raise it after the last packet, if another track appeared in mid-stream.
            return
        except DAMAGE:
            failures += 1
            if failures == _MOST_FAILURES:
                raise


def codec_of(track: AudioStream) -> Codec:
    """Ask after decoding some of the track: only then are the rate and channels of some codecs known."""
    context = track.codec_context
    return Codec(context.codec.canonical_name, context.sample_rate, context.channels, context.extradata)
