"""Senders that go on past what their own headers and counters promise."""

import asyncio
import socket
import struct
from contextlib import aclosing

import pytest
from structlog.testing import capture_logs

from monitor.base.samples import RATE_HZ
from monitor.sources.events import SourceDown, SourceUp
from monitor.sources.reconnecting import ReconnectingSource
from tests.sources.test_joining import heard
from tests.support.encoding import encode, position_s, sweep
from tests.support.listening import listen, stream_config
from tests.support.ports import free_port

_PACKET_S = 0.1


def test_a_wav_stream_goes_on_past_the_length_in_its_header():
    """Servers state 2 or 4 GB, which last only hours."""
    first, whole = (encode(sweep(seconds), codec="pcm_s16le", format="wav") for seconds in (2, 10))
    assert len(heard(first + whole[len(first) :], 4096)) / RATE_HZ == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize("second_number", [500, 40_000])
async def test_an_rtp_sender_that_starts_afresh_is_followed_at_once(timebase, second_number):
    port, audio = free_port(), encode(sweep(280), codec="pcm_alaw", format="alaw", to_hz=8000)
    size, restarted = round(8000 * _PACKET_S), asyncio.Event()

    async def send():
        number, began, fresh = 20_000, timebase.steady(), False
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for at in range(0, len(audio), size):
                await timebase.sleep(began + at / 8000 - timebase.steady())
                number = second_number if restarted.is_set() and not fresh else number + 1
                fresh = restarted.is_set()
                header = struct.pack(">BBHII", 0x80, 8, number, at, 1 + fresh)
                sender.sendto(header + audio[at : at + size], ("127.0.0.1", port))

    def direct(story):
        if story.heard_s > 2:
            restarted.set()
        return story.heard_s > 20 or (story.of(SourceUp) and isinstance(story[-1], SourceDown))

    sending = asyncio.create_task(send())
    story = await listen(f"rtp://127.0.0.1:{port}", timebase, direct, timeout_s=300)
    sending.cancel()
    assert story.heard_s > 20 and len(story.of(SourceUp)) == 1


async def test_a_port_is_listened_to_again_at_once_however_long_nothing_has_come(timebase):
    listener = ReconnectingSource(stream_config(f"udp://127.0.0.1:{free_port()}", timeout_s=4), timebase)
    with capture_logs() as log:
        async with aclosing(listener.events()) as events:
            assert isinstance(await anext(events), SourceDown)
            while len(log) < 5:
                await timebase.sleep(1)
    assert max(entry["retry_s"] for entry in log) <= 1


@pytest.mark.parametrize(
    ("kind", "codec", "container", "size", "settings"),
    [
        (8, "pcm_alaw", "alaw", 800, {}),
        (14, "mp2", "mp2", 576, {}),
        (33, "mp2", "mpegts", 1316, {}),
        (33, "mp2", "mpegts", 1316, {"programme": 1}),
    ],
)
async def test_duplicated_rtp_datagrams_are_heard_once(stopwatch, kind, codec, container, size, settings):
    timebase, port = stopwatch.timebase(12), free_port()
    data = encode(sweep(100), codec=codec, format=container, to_hz=8000 if kind == 8 else 16000)

    async def send():
        began, datagrams = timebase.steady(), []
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for number, at in enumerate(range(0, len(data), size)):
                await timebase.sleep(began + 100 * at / len(data) - timebase.steady())
                stamp = at if kind == 8 else round(90_000 * at / 4000)
                header = struct.pack(">BBHII", 0x80, kind, number, stamp, 1) + bytes(4 * (kind == 14))
                datagrams.append(header + data[at : at + size])
                for datagram in datagrams[-1], datagrams[-1], *datagrams[-4:-3] * (number > 40):
                    sender.sendto(datagram, ("127.0.0.1", port))

    sending = asyncio.create_task(send())
    story = await listen(f"rtp://127.0.0.1:{port}", timebase, 12, timeout_s=300, **settings)
    sending.cancel()
    last = story.samples[-6 * RATE_HZ :]
    assert position_s(last[-RATE_HZ:]) - position_s(last[:RATE_HZ]) == pytest.approx(5, abs=0.1)
