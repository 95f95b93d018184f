"""UDP, RTP, RTSP and RTMP, sent by FFmpeg."""

import asyncio
import re
import socket
import ssl
import subprocess
from contextlib import asynccontextmanager, contextmanager, suppress

import pytest

from monitor.sources.events import Audio, SourceDown, SourceUp
from tests.support.encoding import encode, position_s, sweep
from tests.support.listening import Story, listen, trial
from tests.support.ports import free_port
from tests.support.programs import require

# Each track is the sweep from another point on, so that it can be told which one was heard.
MULTIPLEX = (
    "-f lavfi -i color=s=32x32:r=5 -map 3:v -map 0:a -map 1:a -map 2:a -c:v mpeg2video -c:a mp2 -ar 16000 -b:a 32k "
    "-metadata:s:a:1 language=eng -metadata:s:a:2 language=fra"
)
PROGRAMMES = "-program program_num=7:st=0:st=1 -program program_num=300:st=2:st=3"
# FFmpeg's timeout runs in real time, so a sender or a thread that is held up would soon reach it.
PATIENT = {"timeout_s": 300}


@pytest.fixture(scope="session")
def sweep_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("realtime") / "sweep.wav"
    path.write_bytes(encode(sweep(300), codec="pcm_s16le", format="wav"))
    return path


@pytest.fixture
def sending(sweep_file, timebase):
    @contextmanager
    def send(output, starts_s=(0,)):
        inputs = [
            word for at in starts_s for word in ("-readrate", str(timebase.speed), "-ss", str(at), "-i", sweep_file)
        ]
        command = [require("ffmpeg"), "-nostdin", "-v", "quiet", *inputs, *output.split()]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as sender:
            try:
                yield sender
            finally:
                sender.kill()

    return send


def heard(seconds):
    return lambda story: story.of(SourceUp) and story.heard_s > seconds


def check_unbroken(story):
    last = story.samples[-33075:]
    assert position_s(last[-11025:]) - position_s(last[:11025]) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("choice", "start_s"),
    [({}, 0), ({"programme": 300}, 100), ({"programme": 300, "track": 2}, 200), ({"track": "fra"}, 200)],
)
async def test_a_programme_and_track_of_a_multiplex_can_be_chosen(sending, timebase, choice, start_s):
    url = f"udp://127.0.0.1:{free_port()}"
    with sending(f"{MULTIPLEX} {PROGRAMMES} -f mpegts {url}?pkt_size=1316", (0, 100, 200)):
        story = await listen(url, timebase, heard(4), **choice, **PATIENT)
    assert start_s <= position_s(story.samples[-11025:]) < start_s + 100
    assert story.of(SourceUp)[0].connected_at is None
    check_unbroken(story)


async def test_a_missing_programme_lists_those_that_there_are(sending, timebase):
    url = f"udp://127.0.0.1:{free_port()}"
    with sending(f"{MULTIPLEX} {PROGRAMMES} -f mpegts {url}", (0, 100, 200)):
        assert (await trial(url, timebase, programme=8, **PATIENT)).failure.endswith("there are: 7, 300")


async def test_udp_that_stops_is_down_and_comes_back_on_the_same_port(sending, timebase):
    url, story = f"udp://127.0.0.1:{free_port()}", Story()

    async def send_until(condition):
        with sending(f"-c:a mp2 -ar 16000 -b:a 32k -f mpegts {url}"):
            await condition

    def direct(story):
        if story.heard_s > 2:
            enough.set()
        if isinstance(story[-1], SourceDown) and story.of(SourceUp):
            senders.append(asyncio.create_task(send_until(asyncio.Event().wait())))
        return len(story.of(SourceUp)) == 2

    enough = asyncio.Event()
    senders = [asyncio.create_task(send_until(enough.wait()))]
    story = await listen(url, timebase, direct)
    senders[-1].cancel()
    assert "stopped sending" in story.of(SourceDown)[-1].cause


@pytest.mark.parametrize(
    ("output", "settings"),
    [
        ("-c:a pcm_alaw -ar 8000 -f rtp", {}),
        ("-c:a mp2 -ar 16000 -b:a 32k -f rtp_mpegts", {}),
        ("-c:a mp2 -ar 16000 -b:a 32k -f rtp_mpegts", {"programme": 1}),
        ("-c:a pcm_s16be -ar 16000 -payload_type 97 -f rtp", {"sdp_file": True}),
    ],
)
async def test_rtp(sending, timebase, tmp_path, output, settings):
    port = free_port()
    if "sdp_file" in settings:
        (tmp_path / "a.sdp").write_text(
            f"v=0\nc=IN IP4 127.0.0.1\nm=audio {port} RTP/AVP 97\na=rtpmap:97 L16/16000/1\n"
        )
        settings = {"sdp_file": str(tmp_path / "a.sdp")}
    with sending(f"{output} rtp://127.0.0.1:{port}"):
        check_unbroken(await listen(f"rtp://127.0.0.1:{port}", timebase, heard(4), **settings, **PATIENT))


@pytest.mark.parametrize(("scheme", "header"), [("udp", b""), ("rtp", b"\x80\x21" + bytes(10))])
async def test_multicast_groups_on_one_port_stay_apart_and_can_be_shared(timebase, scheme, header):
    port, starts_s = free_port(), {"239.255.0.1": 0, "239.255.0.2": 100}

    async def send(group):
        data = encode(sweep(100, start_s=starts_s[group]), codec="mp2", format="mpegts", to_hz=16000)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:  # Nothing leaves the machine.
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton("127.0.0.1"))
            sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_TTL, 0)
            began = timebase.steady()
            for at in range(0, len(data), 1316):
                await timebase.sleep(began + 100 * at / len(data) - timebase.steady())
                sender.sendto(header + data[at : at + 1316], (group, port))

    senders, groups = [asyncio.create_task(send(group)) for group in starts_s], [*starts_s, *starts_s]
    urls = [f"{scheme}://{group}:{port}?localaddr=127.0.0.1" for group in groups]
    stories = await asyncio.gather(*(listen(url, timebase, heard(4), programme=1, **PATIENT) for url in urls))
    for sender in senders:
        sender.cancel()
    for group, story in zip(groups, stories, strict=True):
        assert 0 < position_s(story.samples[-11025:]) - starts_s[group] < 100
        check_unbroken(story)


async def test_rtmp(sending, timebase):
    url = f"rtmp://127.0.0.1:{free_port()}/live/radio"
    with sending(f"-c:a aac -aac_coder fast -f flv -listen 1 {url}"):
        story = await listen(url, timebase, heard(4), retry_s=0.2, **PATIENT)
    assert story.of(Audio)[0].original.codec.name == "aac"
    check_unbroken(story)


@asynccontextmanager
async def rtsp_server(timebase, context=None):
    """Just enough RTSP to play A-law over its own connection, to the user "ann" with the password "p@ss"."""
    audio = encode(sweep(60), codec="pcm_alaw", format="alaw", to_hz=8000)

    async def play(writer):
        began = timebase.steady()
        for number, at in enumerate(range(0, len(audio), 800)):
            await timebase.sleep(began + at / 8000 - timebase.steady())
            packet = b"\x80\x08" + number.to_bytes(2) + at.to_bytes(4) + b"ssrc" + audio[at : at + 800]
            writer.write(b"$\0" + len(packet).to_bytes(2) + packet)
            await writer.drain()

    async def answer(reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                request = (await reader.readuntil(b"\r\n\r\n")).decode()
                status = "200 OK" if "Basic YW5uOnBAc3M=" in request else "401 Unauthorized"
                body = "v=0\r\nm=audio 0 RTP/AVP 8\r\na=control:a\r\n" * request.startswith("DESCRIBE")
                writer.write(
                    f"RTSP/1.0 {status}\r\n{re.search('CSeq: .*', request)[0]}\nSession: 1\r\n"
                    'WWW-Authenticate: Basic realm="radio"\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n'
                    f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                if request.startswith("PLAY"):
                    await play(writer)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0, ssl=context) as server:
        yield f"rtsp{'s' * bool(context)}://127.0.0.1:{server.sockets[0].getsockname()[1]}/radio"


async def test_rtsp_with_a_password(timebase):
    async with rtsp_server(timebase) as url:
        assert "401" in (await trial(url, timebase, **PATIENT)).failure
        check_unbroken(await listen(url, timebase, heard(4), username="ann", password="p@ss", **PATIENT))


async def test_tls_is_verified_for_rtsp_and_rtmp(sending, timebase, certificate):
    context, account = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), {"username": "ann", "password": "p@ss"}
    context.load_cert_chain(certificate)
    async with rtsp_server(timebase, context) as url:
        assert (await trial(url, timebase, **account)).failure
        assert not (await trial(url, timebase, ca_file=str(certificate), **account, **PATIENT)).failure

    greetings = []

    async def greet(reader, writer):
        greetings.append(await reader.read(1))
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0, ssl=context) as server:
        url = f"rtmps://127.0.0.1:{server.sockets[0].getsockname()[1]}/live/radio"
        await trial(url, timebase)
        assert not any(greetings)
        await trial(url, timebase, ca_file=str(certificate), **PATIENT)
        assert any(greetings)
