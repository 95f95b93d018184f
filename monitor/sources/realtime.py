"""RTSP, RTMP, RTP and UDP, all received by FFmpeg."""

from __future__ import annotations

import io
import ssl
from collections.abc import Generator, Iterator
from contextlib import aclosing, contextmanager, suppress
from itertools import groupby
from typing import Any
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from monitor.audio.containers import packets_of
from monitor.sources import rtp
from monitor.sources.feed import Feed, decode
from monitor.sources.pump import pumped
from monitor.sources.tracks import LIVE_OPTIONS, AudioTrack, PacketDecoder, PacketRun, TrackChoice
from monitor.sources.transport import RUBBISH, STALLED, Attempt, Pieces, SourceError

_PROTOCOLS = "rtmp,rtmps,rtp,udp,tcp,tls"  # No redirection can lead FFmpeg to a file or to HTTP.
_FORMATS = {"rtsp": "rtsp", "rtsps": "rtsp", "rtmp": "flv", "rtmps": "flv", "rtp": "rtp"}
_DATAGRAM_BYTES = 1 << 16
_NOTHING = "nothing arrives"


class _BareAudioError(Exception):
    """RTP turns out to carry audio without a transport stream around it."""


async def realtime_pieces(attempt: Attempt) -> Pieces:
    assert attempt.url is not None
    scheme = attempt.url.scheme
    if attempt.passive:
        attempt.symptom = _NOTHING
    # A transport stream must come to us as it is: its tables name the programmes, and a duplicate would damage it.
    if scheme == "udp" or (scheme == "rtp" and (attempt.stream.programme or not attempt.stream.sdp_file)):
        with suppress(_BareAudioError):
            async with aclosing(_from_datagrams(attempt)) as pieces:
                async for piece in pieces:
                    yield piece
    async with aclosing(_from_packets(attempt)) as pieces:
        async for piece in pieces:
            yield piece


async def _from_datagrams(attempt: Attempt) -> Pieces:
    with Feed(attempt) as feed:
        async with aclosing(pumped(attempt, _datagrams(attempt))) as batches:
            async for batch in batches:
                async for block in feed.blocks(b"".join(batch)):
                    yield block


async def _from_packets(attempt: Attempt) -> Pieces:
    decoder = PacketDecoder()
    async with aclosing(pumped(attempt, _packets(attempt))) as batches:
        async for batch in batches:
            attempt.symptom = RUBBISH
            runs = [
                PacketRun(track, [item[1] for item in items]) for track, items in groupby(batch, lambda item: item[0])
            ]
            async for block in decode(decoder, runs):
                attempt.symptom = STALLED
                yield block


def _datagrams(attempt: Attempt) -> Generator[bytes, None, None]:
    with _opened(attempt, "data") as container:
        datagrams = map(bytes, container.demux())
        yield from _transport_stream(attempt, datagrams) if attempt.url and attempt.url.scheme == "rtp" else datagrams


def _transport_stream(attempt: Attempt, datagrams: Iterator[bytes]) -> Iterator[bytes]:
    """The payloads of RTP datagrams. Raises `_BareAudioError` if the first is of another type."""
    duplicates, expected = rtp.DuplicateFilter(), attempt.stream.programme is not None
    for datagram in datagrams:
        kind = rtp.payload_type(datagram)
        if kind not in (None, rtp.MPEG_TS) and not expected:
            raise _BareAudioError
        expected |= kind == rtp.MPEG_TS
        yield rtp.payload(datagram) if kind == rtp.MPEG_TS and duplicates.is_new(datagram) else b""


def _packets(attempt: Attempt) -> Generator[tuple[AudioTrack, av.Packet[Any]], None, None]:
    assert attempt.url is not None
    with _opened(attempt, _FORMATS[attempt.url.scheme]) as container:
        track = AudioTrack(container, TrackChoice(track=attempt.stream.track))
        duplicates = rtp.DuplicateFilter()
        for packet in packets_of(container, track.stream):
            if not attempt.passive or packet.pts is None or duplicates.is_new((packet.pts, bytes(packet))):
                yield track, packet


@contextmanager
def _opened(attempt: Attempt, format_name: str) -> Iterator[InputContainer]:
    """FFmpeg's errors name the URL, so only their cause is passed on."""
    stream = attempt.stream
    options = {
        **LIVE_OPTIONS,
        "protocol_whitelist": _PROTOCOLS,
        "rtsp_flags": "prefer_tcp",
        "raw_packet_size": str(_DATAGRAM_BYTES),
        "buffer_size": str(4 << 20),
        "overrun_nonfatal": "1",
        "tls_verify": "1",
    }
    if format_name == "rtp":  # With a queue, all packets of a sender that has started afresh may count as too late.
        options["reorder_queue_size"] = "0"
    if ca_file := stream.ca_file or ssl.get_default_verify_paths().cafile:
        options["ca_file"] = str(ca_file)
    if attempt.url and urlsplit(attempt.url.reveal()).hostname in ("127.0.0.1", "localhost"):
        options["localaddr"] = "127.0.0.1"  # FFmpeg would take datagrams from every network.
    # The thread must have let go of its port by the time that the watchdog starts another.
    timeout_s = (stream.timeout_s - 1) / attempt.timebase.speed
    try:
        source: str | io.BytesIO = _address(attempt)
        if stream.sdp_file and format_name == "rtp":
            source, format_name = io.BytesIO(stream.sdp_file.read_bytes()), "sdp"
        with av.open(
            source, "r", format_name, container_options=options, metadata_errors="replace", timeout=timeout_s
        ) as container:
            yield container
    except (av.error.ExitError, TimeoutError):
        raise SourceError(attempt.symptom) from None
    except av.FFmpegError as error:
        hint = "; it may need an sdp_file" if format_name == "rtp" and isinstance(error, ValueError) else ""
        raise SourceError(f"cannot receive the stream: {error.strerror}{hint}") from None
    except OSError as error:
        raise SourceError(f"cannot read the sdp_file {stream.sdp_file}: {error.strerror}") from None


def _address(attempt: Attempt) -> str:
    assert attempt.url is not None
    stream, parts = attempt.stream, urlsplit(attempt.url.reveal())
    if stream.username is not None:
        password = stream.password.reveal() if stream.password else ""
        host = parts.netloc.rpartition("@")[2]
        parts = parts._replace(netloc=f"{quote(stream.username, safe='')}:{quote(password, safe='')}@{host}")
    return parts.geturl()
