"""HLS as FFmpeg packages it, served as a live window."""

import asyncio
import random
import subprocess
from datetime import UTC, datetime

import m3u8
import pytest
from aiohttp import web

from monitor.sources.events import Audio, Gap, SourceDown
from monitor.sources.hls.cursor import PlaylistCursor
from monitor.sources.hls.playlist import Rendition, parse
from monitor.sources.transport import SourceError
from tests.support.encoding import encode, position_s, sweep
from tests.support.listening import Story, listen, trial
from tests.support.programs import require

AAC = "-c:a copy"
HLS = "-f hls -hls_time 2 -hls_list_size 0"
FORMS = {
    "ts": f"{AAC} {HLS} ts.m3u8",
    "fmp4": f"{AAC} {HLS} -hls_segment_type fmp4 fmp4.m3u8",
    "ranges": f"{AAC} {HLS} -hls_flags single_file ranges.m3u8",
    "aes": f"{AAC} {HLS} -hls_key_info_file key.txt aes.m3u8",
    "packed": f"{AAC} -f segment -segment_time 2 -segment_list packed.m3u8 "
    "-segment_format_options write_id3v2=1 p%d.aac",
    "mp2": f"-c:a mp2 -ar 16000 -b:a 32k {HLS} mp2.m3u8",
    "long": f"{AAC} {HLS} -hls_time 8 long.m3u8",
    "tv": f"-map 1:v -map 0:a -c:v mpeg2video -g 5 {AAC} {HLS} tv.m3u8",
}


@pytest.fixture(scope="session")
def packaged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hls")
    (folder / "in.m4a").write_bytes(encode(sweep(56), codec="aac", format="ipod", bit_rate=24000))
    (folder / "aes.key").write_bytes(bytes(range(16)))
    (folder / "key.txt").write_text("aes.key\naes.key\n")
    inputs = "-v error -i in.m4a -f lavfi -i color=s=32x32:r=5:d=56"
    outputs = " ".join(form if "-map" in form else f"-map 0:a {form}" for form in FORMS.values())
    subprocess.run([require("ffmpeg"), *inputs.split(), *outputs.split()], cwd=folder, check=True)
    return folder


class Window:
    """Shows each segment from when it ends. `frozen` is a span of the audio during which nothing new is shown."""

    def __init__(self, station, folder, form, *, dated=None, frozen=(0, 0), then=None, size=5):
        self._timebase, self._dated, self._frozen, self._size = station.timebase, dated, frozen, size
        self.segments = list(m3u8.load(str(folder / f"{form}.m3u8")).segments)
        if then:
            self.segments[8:] = m3u8.load(str(folder / f"{then}.m3u8")).segments[8:]
            self.segments[8].discontinuity = True
        for file in folder.iterdir():
            station.route(f"/{file.name}", lambda _, file=file: asyncio.sleep(0, web.FileResponse(file)))
        self.url = station.route(f"/live-{form}-{id(self)}.m3u8", self._playlist)
        self.started_at = self._timebase.now() - 9

    def aired_at(self, position_s):
        return self.started_at + position_s

    async def _playlist(self, _):
        now_s, start_s, shown = self._timebase.now() - self.started_at, 0, []
        now_s = self._frozen[0] if self._frozen[0] < now_s < self._frozen[1] else now_s
        for segment in self.segments:
            if self._dated is not None:
                segment.program_date_time = datetime.fromtimestamp(self.aired_at(start_s) + self._dated, UTC)
            start_s += segment.duration
            shown += [segment.dumps(None)] * (start_s <= now_s)
        head = f"#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXT-X-MEDIA-SEQUENCE:{max(0, len(shown) - self._size)}\n"
        return web.Response(text=head + "\n".join(shown[-self._size :]))


async def test_each_form_is_heard_without_a_break_and_on_time(station, timebase, packaged):
    async def hear(form, then=None):
        window = Window(station, packaged, form, then=then)
        story = await listen(window.url, timebase, 18)
        assert story.outline == "Up", (form, story.of(Gap | SourceDown))
        assert story.worst_error_s(window.aired_at) < 2, form
        first_s, last_s = position_s(story.samples[:11025]), position_s(story.samples[-11025:])
        assert last_s - first_s == pytest.approx(story.heard_s - 1, abs=0.35 if then else 0.1), form
        return {audio.original.codec for audio in story.of(Audio)}

    tracks = await asyncio.gather(*map(hear, FORMS), hear("ts", then="mp2"), hear("packed", then="fmp4"))
    assert [len(each) for each in tracks] == [1] * len(FORMS) + [2, 2]


async def test_stated_times_are_used_unless_they_are_absurd_or_unwanted(station, timebase, packaged):
    async def error_s(dated, shift_s, **settings):
        window = Window(station, packaged, "ts", dated=dated)
        story = await listen(window.url, timebase, 8, **settings)
        return story.worst_error_s(lambda position_s: window.aired_at(position_s) + shift_s)

    stated, absurd, unwanted = await asyncio.gather(
        error_s(-40, -40), error_s(-timebase.now() + 100, 0), error_s(-40, 0, program_date_time=False)
    )
    assert stated < 0.25
    assert max(absurd, unwanted) < 2


async def test_a_frozen_playlist_is_an_outage(station, timebase, packaged):
    window = Window(station, packaged, "ts", frozen=(15, 36))
    story = await listen(window.url, timebase, Story.recovered)
    assert story.outline == "Up Down Up"
    (down,) = story.of(SourceDown)
    assert "stopped advancing" in down.cause
    assert story.told_at[id(down)] - window.aired_at(16) < 15
    assert story.worst_error_s(window.aired_at) < 2


async def test_a_late_segment_is_waited_for_and_one_that_is_gone_is_a_gap(station, timebase, packaged):
    window = Window(station, packaged, "ts", size=9)

    async def late(_):
        if timebase.now() < window.aired_at(15):
            raise web.HTTPNotFound
        return web.FileResponse(packaged / "ts5.ts")

    station.route("/ts5.ts", late)
    station.file("/ts9.ts", status=410)
    story = await listen(window.url, timebase, Story.recovered)
    assert story.outline == "Up Gap"
    (gap,) = story.of(Gap)
    assert "410" in gap.cause
    assert gap.start == pytest.approx(window.aired_at(18), abs=2, rel=0)
    assert gap.end - gap.start == pytest.approx(2, abs=1)


@pytest.mark.parametrize(("form", "name"), [("ts", "/ts6.ts"), ("fmp4", "/fmp46.m4s")])
async def test_a_segment_of_rubbish_costs_only_its_own_time(station, timebase, packaged, form, name):
    window = Window(station, packaged, form, dated=0, size=9)
    station.file(name, random.Random(0).randbytes(5000))
    story = await listen(window.url, timebase, 12)
    assert story.outline in ("Up Gap", "Up Down Up")
    assert story.of(Audio)[-1].end - story[0].at - story.heard_s == pytest.approx(2, abs=0.5)
    assert story.worst_error_s(window.aired_at) < 1


async def test_a_playlist_that_has_ended_is_heard_once(station, timebase, packaged):
    Window(station, packaged, "ts")
    story = await listen(station.url("/aes.m3u8"), timebase, lambda story: story.of(SourceDown))
    assert story.heard_s == pytest.approx(56, abs=0.5)
    assert "has ended" in story[-1].cause


async def test_a_master_playlist_leads_to_the_chosen_audio_rendition(station, timebase, packaged):
    english, french = (Window(station, packaged, form, dated=0).url for form in ("ts", "mp2"))
    url = station.file(
        "/master.m3u8",
        f'#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="Français",LANGUAGE="fr",URI="{french}"\n'
        f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="English",LANGUAGE="en",DEFAULT=YES,URI="{english}"\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=900000,CODECS="avc1.42e00a,mp4a.40.2",AUDIO="a"\nvideo.m3u8\n',
    )
    assert (await trial(url, timebase)).format.startswith("aac")
    assert (await trial(url, timebase, track="FR")).format.startswith("mp2")
    assert (await trial(url, timebase, track="de")).failure.endswith("there are: 1 Français fr, 2 English en")
    assert not any("video" in request.path for request in station.requests)


async def test_a_backup_in_the_master_playlist_takes_over_at_once_from_a_dead_variant(station, timebase, packaged):
    variants = [(64000, station.file("/dead.m3u8", status=503)), (32000, "/never.m3u8")]
    variants.append((64000, Window(station, packaged, "ts", dated=0).url))
    lines = [f'#EXT-X-STREAM-INF:BANDWIDTH={rate},CODECS="mp4a.40.2"\n{url}' for rate, url in variants]
    story = await listen(station.file("/master.m3u8", "\n".join(["#EXTM3U", *lines])), timebase, 4)
    assert story.outline == "Up"
    assert "/never.m3u8" not in [request.path for request in station.requests]


def master(*variants):
    return "\n".join(f'#EXT-X-STREAM-INF:BANDWIDTH={rate},CODECS="{codecs}"\n{rate}' for rate, codecs in variants)


def test_the_best_audio_with_the_least_video_is_chosen():
    television = [(3, "avc1"), (5, "avc1,mp4a.40.2"), (9, "avc1,mp4a.40.2")]
    assert parse(master(*television), None).renditions == [Rendition("5", None), Rendition("9", None)]
    mixed = parse(master(*television, (1, "mp4a.40.5"), (2, "mp4a.40.2")), None)
    assert [rendition.uri for rendition in mixed.renditions] == ["2", "1", "5", "9"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("#EXTINF:nan,", "malformed"),
        ("#EXTINF:two,", "malformed"),
        ("#EXTINF:2,\n#EXT-X-BYTERANGE:all", "malformed"),
        ('#EXT-X-KEY:METHOD=SAMPLE-AES,URI="skd://k"\n#EXTINF:2,', "DRM"),
    ],
)
def test_a_playlist_that_cannot_be_followed_says_why(lines, cause):
    with pytest.raises(SourceError, match=cause):
        parse(f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n{lines}\na.ts", None)


def test_a_stale_cache_replays_nothing_and_a_restarted_encoder_is_followed():
    cursor = PlaylistCursor(believe_dates=True)

    def fetched(first, now):
        found = cursor.due(parse(f"#EXT-X-MEDIA-SEQUENCE:{first}\n" + "#EXTINF:2,\na.ts\n" * 3, None), now)
        for due in found:
            cursor.done(due)
        return [(due.segment.sequence, due.start, bool(due.loss)) for due in found]

    assert fetched(50, 99) == []
    assert fetched(51, 100) == [(51, 94, False), (52, 96, False), (53, 98, False)]
    assert fetched(50, 101) == []
    assert fetched(52, 104) == [(54, 100, False)]
    assert fetched(0, 120) == []
    assert fetched(1, 122) == [(1, 116, True), (2, 118, False), (3, 120, False)]
