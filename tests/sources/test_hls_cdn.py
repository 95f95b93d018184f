"""HLS as delivery networks serve it: with tokens, dead variants, variables, titles and interstitials."""

import io
import itertools
from datetime import UTC, datetime
from itertools import pairwise

import av
import numpy as np
import pytest
from aiohttp import web

from monitor.pipeline.live import LiveStream
from monitor.sources import id3
from monitor.sources.events import Audio, Gap, SourceDown, SourceTitle
from monitor.sources.hls.playlist import parse
from monitor.sources.hls.rewind import recent_part
from monitor.sources.transport import SourceError
from tests.sources.test_hls_backups import SEGMENT, SEGMENT_S
from tests.support.encoding import encode, sweep
from tests.support.listening import Story, listen, stream_config, trial


@pytest.fixture
def timebase(stopwatch):
    return stopwatch.timebase(15)


def date(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def live(timebase, *tags, dated=True, uri="/segment.mp3", shift=0):
    """The last five segments that have ended by now."""
    first = int(timebase.now() / SEGMENT_S) - 5
    head = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", f"#EXT-X-MEDIA-SEQUENCE:{first + shift}", *tags]
    head += [f"#EXT-X-PROGRAM-DATE-TIME:{date(first * SEGMENT_S)}"] * dated
    return web.Response(text="\n".join(head + [f"#EXTINF:{SEGMENT_S},\n{uri}"] * 5))


def serve(station, path, answer):
    async def handler(request):
        return answer(request)

    return station.route(path, handler)


def variant(bandwidth, uri):
    return f'#EXT-X-STREAM-INF:BANDWIDTH={bandwidth},CODECS="mp3"\n{uri}\n'


async def test_a_lower_variant_is_heard_when_the_best_is_dead(station, timebase):
    station.file("/segment.mp3", SEGMENT)
    serve(station, "/low.m3u8", lambda _: live(timebase))
    serve(station, "/hollow.m3u8", lambda _: live(timebase, uri="/absent.mp3"))
    dead = station.file("/a.m3u8", "#EXTM3U\n" + variant(32, "low.m3u8") + variant(128, "absent.m3u8"))
    assert (await trial(dead, timebase)).failure is None
    hollow = station.file("/b.m3u8", "#EXTM3U\n" + variant(32, "low.m3u8") + variant(128, "hollow.m3u8"))
    assert (await listen(hollow, timebase, 2)).outline == "Down Up"
    none = station.file("/c.m3u8", "#EXTM3U\n" + variant(32, "absent.m3u8") + variant(128, "gone.m3u8"))
    assert (await trial(none, timebase)).failure == "the server answers 404 Not Found"


@pytest.mark.parametrize(
    ("entry", "guarded", "dated"),
    [("/master.m3u8", "playlist", True), ("/link.m3u", "segment", True), ("/moved", "playlist", False)],
)
async def test_a_token_that_expires_costs_no_air(station, timebase, entry, guarded, dated):
    refused = []

    def token():
        return timebase.now() + 7

    def check(request, kind):
        if kind == guarded and float(request.query["t"]) < timebase.now():
            refused.append(request.path_qs)
            raise web.HTTPForbidden

    def media(request):
        return check(request, "playlist") or live(timebase, dated=dated, uri=f"/segment.mp3?t={request.query['t']}")

    serve(station, "/segment.mp3", lambda request: check(request, "segment") or web.Response(body=SEGMENT))
    serve(station, "/media.m3u8", media)
    serve(station, "/master.m3u8", lambda _: web.Response(text="#EXTM3U\n" + variant(32, f"media.m3u8?t={token()}")))
    serve(station, "/moved", lambda _: web.Response(status=302, headers={"Location": f"media.m3u8?t={token()}"}))
    station.file("/link.m3u", "master.m3u8")
    story = await listen(station.url(entry), timebase, 24)
    assert story.outline == "Up"
    assert len(refused) == len(set(refused)) >= 2


async def test_a_renewal_that_begins_another_session_is_a_new_connection(station, timebase):
    sessions, loads = itertools.count(), itertools.count()

    def media(request):
        return web.Response(status=410) if next(loads) == 2 else live(timebase, shift=-100 * int(request.query["s"]))

    station.file("/segment.mp3", SEGMENT)
    serve(station, "/media.m3u8", media)
    url = serve(
        station, "/a.m3u8", lambda _: web.Response(text="#EXTM3U\n" + variant(1, f"media.m3u8?s={next(sessions)}"))
    )
    story = await listen(url, timebase, Story.recovered)
    assert story.outline == "Up Down Up"
    assert "session has expired" in story.of(SourceDown)[0].cause


@pytest.mark.parametrize(("dated", "most_a_segment"), [(True, 1.1), (False, 1.5)])
async def test_a_playlist_is_reloaded_about_once_a_segment(station, timebase, dated, most_a_segment):
    loads = []
    station.file("/segment.mp3", SEGMENT)
    url = serve(station, "/a.m3u8", lambda _: loads.append(timebase.now()) or live(timebase, dated=dated))
    assert (await listen(url, timebase, 30)).outline == "Up"
    assert SEGMENT_S / np.mean([after - before for before, after in pairwise(loads[3:])]) < most_a_segment


@pytest.mark.parametrize(
    "length",
    ['DURATION=6,X-ASSET-URI="absent"', 'X-ASSET-LIST="list.json"', 'X-ASSET-URI="spot.m3u8",X-RESUME-OFFSET=0'],
)
async def test_an_interstitial_is_on_record_as_not_monitored(station, timebase, length):
    start = timebase.now() + 1
    tag = f'#EXT-X-DATERANGE:ID="a",CLASS="com.apple.hls.interstitial",START-DATE="{date(start)}",{length}'
    other = f'#EXT-X-DATERANGE:ID="b",CLASS="show",START-DATE="{date(start - 60)}",DURATION=600'
    station.file("/segment.mp3", SEGMENT)
    station.file("/list.json", '{"ASSETS": [{"URI": "a", "DURATION": 2}, {"URI": "b", "DURATION": 4.0}]}')
    station.file("/spot.m3u8", "#EXTM3U\n" + variant(32, "spot-32.m3u8"))
    station.file("/spot-32.m3u8", "#EXTM3U\n" + "#EXTINF:3,\na.ts\n" * 2 + "#EXT-X-ENDLIST")
    url = serve(station, "/a.m3u8", lambda _: live(timebase, tag, other))
    story = await listen(url, timebase, Story.recovered, timeout_s=4)
    gaps = story.of(Gap)
    assert not story.of(SourceDown)
    assert all(gap.planned and "interstitial" in gap.cause for gap in gaps)
    assert -1 < gaps[0].start - start < 0.4
    assert -0.4 < gaps[-1].end - start - 6 < 1
    assert not [audio for audio in story.of(Audio) if gaps[0].start < audio.start + 0.01 < gaps[-1].end]


@pytest.mark.parametrize("planned", [False, True])
def test_only_an_unplanned_gap_raises_an_alert(planned):
    told = []
    LiveStream(stream_config("http://127.0.0.1/"), None, 0, 0, told.extend).take(Gap(0, 30, "a cause", planned))
    assert [down.announce for down in told] == [not planned]


@pytest.mark.parametrize(
    ("more", "durations_s"),
    [
        ("DURATION=30,X-PLAYOUT-LIMIT=20", [20]),
        ("PLANNED-DURATION=30,X-RESUME-OFFSET=45", [45]),
        ('PLANNED-DURATION=30\n#EXT-X-DATERANGE:ID="a",END-DATE="2026-03-01T12:00:15Z"', [15]),
        ("DURATION=nan", [None]),
        ('DURATION=30,CUE="PRE,ONCE"', []),
    ],
)
def test_the_length_of_an_interstitial(more, durations_s):
    tag = f'#EXT-X-DATERANGE:ID="a",CLASS="com.apple.hls.interstitial",START-DATE="2026-03-01T12:00:00Z",{more}'
    assert [each.duration_s for each in long_playlist(tag).interstitials] == durations_s


def long_playlist(*tags, uri="a.ts", **options):
    """It is long enough for its head to be cut off."""
    text = "\n".join(["#EXTM3U", *tags, *[f"#EXTINF:2,\n{uri}"] * 100])
    return parse(recent_part(text, None), None, **options)


async def test_variables_come_from_the_playlist_its_address_and_its_master(station, timebase):
    station.file("/edge/segment.mp3", SEGMENT)
    tags = '#EXT-X-DEFINE:IMPORT="dir"', '#EXT-X-DEFINE:QUERYPARAM="t"'
    serve(station, "/edge/a.m3u8", lambda _: live(timebase, *tags, uri="/{$dir}/segment.mp3?t={$t}"))
    master = '#EXTM3U\n#EXT-X-DEFINE:NAME="dir",VALUE="edge"\n' + variant(32, "{$dir}/a.m3u8?t=a+b%253D")
    assert (await trial(station.file("/master.m3u8", master), timebase)).failure is None
    assert station.requests[2].raw_path == "/edge/segment.mp3?t=a+b%3D"


def test_a_variable_outlasts_the_cut_of_a_long_playlist_and_must_have_a_value_of_a_sane_size():
    assert long_playlist('#EXT-X-DEFINE:NAME="v",VALUE="a,b"', uri="{$v}.ts").segments[-1].media.uri == "a,b.ts"
    with pytest.raises(SourceError, match="the variable 'v', which has no value"):
        long_playlist('#EXT-X-DEFINE:QUERYPARAM="v"', uri="{$v}.ts", query="w=1")
    with pytest.raises(SourceError, match="expand to over"):
        long_playlist(f'#EXT-X-DEFINE:NAME="v",VALUE="{"a" * 100_000}"', uri="{$v}" * 100)


def test_a_plain_key_is_used_on_either_side_of_a_drm_key():
    plain = '#EXT-X-KEY:METHOD=AES-128,URI="plain.key"'
    drm = '#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://k",KEYFORMAT="com.apple.streamingkeydelivery"'
    assert [long_playlist(*keys).segments[-1].media.key_uri for keys in [(plain, drm), (drm, plain)]] == [
        "plain.key"
    ] * 2
    with pytest.raises(SourceError, match="DRM"):
        long_playlist(plain, "#EXT-X-KEY:METHOD=NONE", drm)


@pytest.fixture(scope="module")
def tag():
    """It is long enough to span several packets of MPEG-TS."""
    file = encode(sweep(0.1), tags={"comment": "x" * 500, "artist": "Zoë", "title": "東京"})
    return file[: id3.tag_bytes(file)]


async def test_the_title_of_packed_audio_is_reported(station, timebase, tag):
    station.file("/segment.mp3", b"ID3\4\0\0\0\0\0\0" + tag + SEGMENT)
    story = await listen(serve(station, "/a.m3u8", lambda _: live(timebase)), timebase, 5)
    assert [title.text for title in story.of(SourceTitle)] == ["Zoë - 東京"]


def test_titles_are_found_in_a_transport_stream_and_in_an_event_message(tag):
    with av.open(file := io.BytesIO(), "w", "mpegts") as container:
        packet = av.Packet(tag)
        packet.stream, packet.pts, packet.dts = container.add_data_stream("timed_id3"), 0, 0
        container.mux(packet)
    message = b"emsg\1\0\0\0" + bytes(20) + b"https://aomedia.org/emsg/ID3\0\0" + tag
    for segment in file.getvalue(), (len(message) + 4).to_bytes(4) + message + b"\0\0\0\x08moof":
        assert id3.untagged(segment) == (segment, "Zoë - 東京")
    assert id3.untagged(b"ID3\4\0\0\0\0\0\x08TIT2\xff\xff\xff\xff" + SEGMENT) == (SEGMENT, None)
