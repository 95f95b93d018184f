"""Playlists with hours to rewind, and the backups that a master playlist lists."""

import asyncio
import itertools
from datetime import UTC, datetime

import pytest
from aiohttp import web

from monitor.sources.events import SourceUp
from monitor.sources.reconnecting import ReconnectingSource
from tests.support.encoding import live_mp3, sweep
from tests.support.listening import Story, listen, stream_config

SEGMENT = live_mp3(sweep(2), to_hz=48000)[: 84 * 96]
SEGMENT_S = 84 * 1152 / 48000


def playlist(first, end, *tags):
    head = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", f"#EXT-X-MEDIA-SEQUENCE:{first}", *tags]
    return "\n".join(head + [f"#EXTINF:{SEGMENT_S},\n/segment.mp3"] * (end - first))


def rewindable(station, path, shift=0, behind=lambda: 0, dead=lambda: False):
    """An hour of dated segments. `shift` is added to their numbers."""

    async def answer(_):
        end = int(station.timebase.now() / SEGMENT_S) - behind()
        date = datetime.fromtimestamp((end - 1800) * SEGMENT_S, UTC).isoformat()
        text = playlist(end - 1800 + shift, end + shift, f"#EXT-X-PROGRAM-DATE-TIME:{date}")
        return web.Response(text=text, status=503 if dead() else 200)

    station.file("/segment.mp3", SEGMENT)
    return station.route(path, answer)


def master(station, *urls):
    lines = [f'#EXT-X-STREAM-INF:BANDWIDTH=32000,CODECS="mp3"\n{url}' for url in urls]
    return station.file("/master.m3u8", "\n".join(["#EXTM3U", *lines]))


async def test_an_old_copy_of_a_long_playlist_rewinds_nothing(station, timebase):
    loads = itertools.count()
    story = await listen(rewindable(station, "/a.m3u8", behind=lambda: 400 * (next(loads) == 3)), timebase, 16)
    assert story.outline == "Up"


@pytest.mark.parametrize("shift", [-450, 0, 450])
async def test_a_backup_is_joined_at_its_end_whatever_its_numbers(station, timebase, shift):
    dies_at = timebase.now() + 3
    first = rewindable(station, "/a.m3u8", dead=lambda: timebase.now() > dies_at and len(station.requests) > 5)
    url = master(station, first, rewindable(station, "/b.m3u8", shift))
    story = await listen(url, timebase, Story.recovered)
    assert story.outline == "Up Down Up"
    assert 0 < story.told_at[id(story.of(SourceUp)[1])] - story.of(SourceUp)[1].at < 12


@pytest.mark.parametrize("ending", ["\n#EXT-X-ENDLIST", ""], ids=["has ended too", "is frozen"])
async def test_an_ended_playlist_is_heard_once_beside_a_shorter_backup_that(station, timebase, ending):
    station.file("/segment.mp3", SEGMENT)
    first = station.file("/a.m3u8", playlist(0, 4) + "\n#EXT-X-ENDLIST")
    url = master(station, first, station.file("/b.m3u8", playlist(0, 3) + ending))
    story = Story()

    async def collect():
        async for event in ReconnectingSource(stream_config(url, retry_s=0.05, timeout_s=4), timebase).events():
            story.append(event)

    async with asyncio.TaskGroup() as tasks:
        collecting = tasks.create_task(collect())
        while sum(request.path == "/a.m3u8" for request in station.requests) < 4:
            await timebase.sleep(0.5)
        collecting.cancel()
    assert story.outline == "Up Down"
    assert story.heard_s == pytest.approx(4 * SEGMENT_S, abs=0.5)
