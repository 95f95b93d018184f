"""RTSP, RTMP, RTP and UDP, all received by FFmpeg."""

from __future__ import annotations

import io
import ssl
from collections.abc import Generator, Iterator
from contextlib import aclosing, contextmanager
from itertools import groupby
from typing import Any
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer

from monitor.audio.containers import packets_of
from monitor.sources.feed import Feed, decode
from monitor.sources.pump import pumped
from monitor.sources.tracks import LIVE_OPTIONS, AudioTrack, PacketDecoder, PacketRun, TrackChoice
from monitor.sources.transport import RUBBISH, STALLED, Attempt, Pieces, SourceError

_PROTOCOLS = "rtmp,rtmps,rtp,udp,tcp,tls"  # Neither a file nor HTTP, wherever a server redirects.
_FORMATS = {"rtsp": "rtsp", "rtsps": "rtsp", "rtmp": "flv", "rtmps": "flv", "rtp": "rtp"}
_DATAGRAM_BYTES = 1 << 16
_RTP_HEADER_BYTES = 12
_NOTHING = "nothing arrives"


async def realtime_pieces(attempt: Attempt) -> Pieces:
    assert attempt.url is not None
    scheme = attempt.url.scheme
    if attempt.passive:
        attempt.symptom = _NOTHING
    # A programme is chosen from the transport stream's own tables, so that must come to us as it is.
    raw = scheme == "udp" or (scheme == "rtp" and attempt.stream.programme is not None)
    async with aclosing(_from_datagrams(attempt) if raw else _from_packets(attempt)) as pieces:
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
        for packet in container.demux():
            yield _without_rtp_header(bytes(packet)) if attempt.url and attempt.url.scheme == "rtp" else bytes(packet)


def _without_rtp_header(datagram: bytes) -> bytes:
    if len(datagram) < _RTP_HEADER_BYTES or datagram[1] & 0x7F != 33:  # 33 is MPEG-TS; RTCP comes this way too.
        return b""
    start = _RTP_HEADER_BYTES + 4 * (datagram[0] & 0x0F)
    if datagram[0] & 0x10:
        start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4])
    return datagram[start:]


def _packets(attempt: Attempt) -> Generator[tuple[AudioTrack, av.Packet[Any]], None, None]:
    assert attempt.url is not None
    with _opened(attempt, _FORMATS[attempt.url.scheme]) as container:
        track = AudioTrack(container, TrackChoice(track=attempt.stream.track))
        for packet in packets_of(container, track.stream):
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
