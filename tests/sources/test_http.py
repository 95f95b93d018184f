"""Icecast, SHOUTcast, links, credentials, TLS and limits."""

import asyncio
import base64
import ssl
from contextlib import asynccontextmanager

import numpy as np
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from monitor.sources.events import Audio, SourceDown, SourceTitle
from monitor.sources.icy import IcySplitter
from monitor.sources.playlists import entries
from tests.support.encoding import encode, live_mp3, position_s, sweep
from tests.support.icecast import Icecast
from tests.support.listening import listen, trial
from tests.support.ports import free_port
from tests.support.station import Station


@asynccontextmanager
async def raw_server(*parts, forever=b""):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        try:
            for part in parts:
                writer.write(part)
                await asyncio.sleep(0.01)
            while forever:
                writer.write(forever)
                await writer.drain()
        except ConnectionError:
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"


async def test_a_real_icecast_gives_audio_titles_and_its_restart(timebase, mp3):
    with Icecast() as icecast:
        icecast.send("/live", mp3, 120, clock=timebase.now)
        steps = [
            (lambda story: story.heard_s, lambda: icecast.set_title("/live", "Zoë - It's; 'Rock&reggae' 東京")),
            (lambda story: story.of(SourceTitle), icecast.stop),
            (lambda story: story.of(SourceDown), icecast.start),
            (len, lambda: icecast.send("/live", mp3, 120, clock=timebase.now)),
        ]

        def direct(story):
            while steps and steps[0][0](story):
                steps.pop(0)[1]()
            return story.recovered()

        story = await listen(icecast.url("/live"), timebase, direct)
    assert story.outline.endswith("Up Down Up")
    assert story.of(SourceTitle)[0].text == "Zoë - It's; 'Rock&reggae' 東京"


async def test_a_real_icecast_chains_ogg_with_a_title_for_each_song(timebase):
    songs = [
        encode(
            sweep(8, start_s=8 * n), codec="libopus", format="ogg", to_hz=48000, tags={"artist": "A", "title": f"{n}"}
        )
        for n in range(4)
    ]
    with Icecast() as icecast:
        icecast.send("/live.ogg", b"".join(songs), 32, "application/ogg", timebase.now)
        story = await listen(
            icecast.url("/live.ogg"),
            timebase,
            lambda story: story.of(SourceTitle)[-1:] and story.of(SourceTitle)[-1].text == "A - 2",
        )
    assert story.outline.endswith("Up")
    assert [title.text for title in story.of(SourceTitle)][-2:] == ["A - 1", "A - 2"]


async def test_shoutcasts_status_line_and_latin_1_titles(timebase, mp3):
    title = "StreamTitle='Café';".encode("latin-1").ljust(32, b"\0")
    body = mp3[100:8100] + b"\2" + title + mp3[8100:16100]
    async with raw_server(b"IC", b"Y 200 OK\r\nicy-name:Caf\xe9\r\nicy-metaint:8000\r\n\r\n", body) as url:
        story = await listen(url, timebase, lambda story: story.of(SourceDown))
    assert story.heard_s == pytest.approx(4, abs=0.4)
    assert [title.text for title in story.of(SourceTitle)] == ["Café"]


@given(st.lists(st.text("ab';= -é", max_size=30), min_size=1, max_size=5), st.lists(st.integers(0, 400)))
def test_titles_are_unwoven_however_the_bytes_arrive(titles, cuts):
    titles = [title.replace("=", " =") for title in titles]
    data = b"".join(
        b"audio\0audio\6" + f"StreamTitle='{title}';StreamUrl='x';".encode().ljust(96, b"\0") for title in titles
    )
    splitter, edges = IcySplitter(5, None), [0, *sorted(cuts), len(data) + 400]
    parts = [part for at in range(len(edges) - 1) for part in splitter.split(data[edges[at] : edges[at + 1]])]
    assert b"".join(part for part in parts if isinstance(part, bytes)) == b"audio" * 2 * len(titles)
    assert [part for part in parts if isinstance(part, str)] == titles


@pytest.mark.parametrize(
    ("codec", "container", "rate_hz", "channel_count"),
    [
        ("libmp3lame", "mp3", 44100, 2),
        ("mp2", "mp2", 48000, 2),
        ("aac", "adts", 22050, 1),
        ("aac", "latm", 48000, 2),
        ("aac", "flv", 44100, 2),
        ("ac3", "ac3", 48000, 6),
        ("eac3", "mpegts", 48000, 6),
        ("vorbis", "ogg", 44100, 2),
        ("libopus", "webm", 48000, 2),
        ("flac", "ogg", 96000, 2),
        ("flac", "flac", 16000, 1),
        ("pcm_s16le", "wav", 8000, 1),
    ],
)
async def test_each_codec_is_heard_whatever_its_content_type(
    station, timebase, codec, container, rate_hz, channel_count
):
    audio = np.stack([sweep(5)] * channel_count, axis=1)
    data = encode(audio, codec=codec, format=container, to_hz=rate_hz, bit_rate=64000 * channel_count)
    story = await listen(
        station.file("/live", data, content_type="text/html"), timebase, lambda story: story.of(SourceDown)
    )
    assert story.heard_s == pytest.approx(5, abs=0.3)
    assert position_s(story.samples[-11025:]) == pytest.approx(4.4, abs=0.3)
    received = story.of(Audio)[0].original.codec
    assert (received.rate_hz, received.channel_count) == (rate_hz, channel_count)


async def test_the_packets_can_be_saved_as_they_came(station, timebase, mp3):
    story = await listen(station.mount("/live", mp3, 120, burst_s=8).url, timebase, 7)
    packets = [packet for audio in story.of(Audio) for packet in audio.original.packets]
    assert b"".join(packets) in mp3
    assert len(packets) * 576 / 11025 == pytest.approx(story.heard_s, abs=0.2)
    assert all(0 <= audio.original_start - audio.start < 0.3 for audio in story.of(Audio))


async def test_a_picture_in_a_leading_tag_does_not_hide_the_format(station, timebase):
    url = station.file("/live", encode(sweep(3), tags={"comment": "x" * 200_000}))
    assert (await trial(url, timebase)).format == "mp3, 11025 Hz, 1 channel"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/a.m3u", "\ufeff#EXTM3U\r\n#EXTINF:-1,Radio\r\n{dead}\r\n\r\n{live}\r\n"),
        ("/b.m3u", "moved\n"),
        ("/c", "{live}"),
        ("/d.pls", "[playlist]\nNumberOfEntries=2\nFile2 = {live}\nTitle2=Radio\nfile1={dead}\n"),
        ("/e.asx", '<ASX version="3.0"><Entry><Ref HREF="mms://a/b"/><REF href = "{live}?a&b"></Entry></asx>'),
        ("/f.asx", "[Reference]\r\nRef1={live}\r\n"),
        (
            "/g.xspf",
            '<?xml version="1.0" encoding="UTF-8"?>\n<playlist version="1" xmlns="http://xspf.org/ns/0/">'
            "<location>g.xspf</location><trackList><track><location>{live}</location></track></trackList></playlist>",
        ),
    ],
)
async def test_links_and_redirects_lead_to_the_stream(station, timebase, mp3, path, text):
    live = station.mount("/live", mp3, 120, burst_s=5, titles={0: "Now"}).url
    station.file("/moved", status=302, headers={"Location": live})
    found = await trial(station.file(path, text.format(live=live, dead=station.url("/dead"))), timebase)
    assert (found.failure, found.title) == (None, "Now")
    assert found.level_db == pytest.approx(-14, abs=2)


def test_only_xmls_own_escapes_are_decoded_in_an_asx_link():
    link = '<asx><!-- <ref href="old"/> --><ref href="a?b=%2f&amp;c&region=1&copy=2"/></asx>'
    assert entries(link) == ["a?b=%2f&c&region=1&copy=2"]


async def test_secrets_go_to_the_configured_server_alone(station, timebase, mp3):
    with Station(timebase) as other:
        live = other.mount("/live", mp3, 120, burst_s=5).url
        station.file("/moved", status=307, headers={"Location": live})
        link = station.file("/a.m3u", station.url("/moved?sig=a%2Fb%7e")).replace("//", "//us%40er:p%3Ass@")
        assert not (await trial(link, timebase, headers={"X-Key": "k", "User-Agent": "Player"})).failure
    for request in station.requests:
        assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"us@er:p:ss").decode()
        assert (request.headers["X-Key"], request.headers["User-Agent"]) == ("k", "Player")
    assert station.requests[1].raw_path == "/moved?sig=a%2Fb%7e"
    (request,) = other.requests
    assert request.headers["User-Agent"] == "Player"
    assert not {"Authorization", "X-Key"} & set(request.headers)


@pytest.mark.parametrize("scheme", ["http", "https", "rtsp", "rtmp"])
async def test_no_secret_reaches_an_event_or_the_log(timebase, scheme, capfd):
    url = f"{scheme}://me:hunter2@127.0.0.1:{free_port()}/live?token=hunter2"
    with capture_logs() as logs:
        story = await listen(url, timebase, len, timeout_s=300)
    assert "refused" in story[0].cause
    assert logs
    assert "hunter2" not in f"{story}{logs}{capfd.readouterr()}"


async def test_https_is_verified_and_a_private_ca_can_be_named(timebase, mp3, certificate, tmp_path):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate)
    with Station(timebase, context) as station:
        url = station.mount("/live", mp3, 120, burst_s=5).url
        assert "certificate is not trusted" in (await trial(url, timebase)).failure
        assert "No such file" in (await trial(url, timebase, ca_file=str(tmp_path / "absent"))).failure
        other_name = url.replace("127.0.0.1", "localhost")
        assert "mismatch" in (await trial(other_name, timebase, ca_file=str(certificate))).failure
        assert (await listen(url, timebase, 9, ca_file=str(certificate))).outline == "Up"


async def test_nothing_that_a_server_sends_leads_to_a_local_file(station, timebase, tmp_path):
    (local := tmp_path / "private.mp3").write_bytes(live_mp3(sweep(5)))
    hls = "#EXTM3U\n#EXT-X-TARGETDURATION:5\n{}\n#EXT-X-ENDLIST\n"
    urls = [
        station.file("/moved", status=302, headers={"Location": local.as_uri()}),
        station.file("/a.m3u", local.as_uri()),
        station.file("/b.m3u", str(local)),
        station.file("/c.pls", f"[playlist]\nFile1={local.as_uri()}"),
        station.file("/d.m3u8", hls.format(f"#EXTINF:5,\n{local.as_uri()}")),
        station.file("/e.m3u8", f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{local.as_uri()}"),
        station.file("/f", f"ffconcat version 1.0\nfile {local}\n" + "\n" * 9000),
        station.file("/g.m3u8", hls.format("#EXTINF:5,\nf")),
    ]
    for found in await asyncio.gather(*(trial(url, timebase) for url in urls)):
        assert found.failure and "unexpected" not in found.failure, found


@pytest.mark.parametrize(
    ("start", "forever", "cause"),
    [
        (b"HTTP/1.0 200 OK\r\n", b"X: y\r\n" * 100, "headers are too long"),
        (b"HTTP/1.0 200 OK\r\nX: ", b"y" * 1000, "headers are too long"),
        (b"HTTP/1.0 200 OK\r\n\r\n#EXTM3U\n", b"# more\n" * 10000, "larger than the limit"),
        (b"HTTP/1.0 200 OK\r\n\r\n", bytes(100000), "not audio"),
        (b"HTTP/1.0 200 OK\r\n\r\nOggS", bytes(100000), "not audio"),
        (b"HTTP/1.0 200 OK\r\n\r\nID3\4\0\0\x7f\x7f\x7f\x7f", bytes(100000), "not audio"),
        (b"HTTP/1.0 200 OK\r\n\r\n\n <!DOCTYPE html><html>Sign in</html>", b"", "web page"),
        (b'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{"error": 1}', b"", "text, not audio"),
        (b'HTTP/1.0 200 OK\r\n\r\n<?xml version="1.0"?><!-- <b> --><MPD type="dynamic">', b"", "MPEG-DASH"),
        (b'HTTP/1.0 200 OK\r\n\r\n<?xml version="1.0"?><html>Sign in</html>', b"", "a web page"),
        (b"HTTP/1.0 200 OK\r\n\r\n<playlist><trackList>", b"", "not well-formed"),
        (b"HTTP/1.0 401 Whatever\r\n\r\n", b"", "401 Unauthorized"),
        (b"SSH-2.0-OpenSSH\r\n\r\n", b"", "not HTTP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_endless_or_wrong_answer_is_refused_with_its_cause(start, forever, cause):
    async with raw_server(start, forever=forever) as url:
        assert cause in (await trial(url, timeout_s=120)).failure


async def test_loops_end(station):
    assert "nested" in (await trial(station.file("/loop.m3u", "loop.m3u\n" * 1000), timeout_s=60)).failure
    assert len(station.requests) < 200
    assert (
        "redirects" in (await trial(station.file("/r", status=302, headers={"Location": "/r"}), timeout_s=60)).failure
    )


async def test_a_server_that_never_answers_is_given_up(station, timebase):
    async def never(_):
        await asyncio.Event().wait()
        return web.Response()

    assert (await trial(station.route("/live", never), timebase, timeout_s=4)).failure == "there is no answer"
