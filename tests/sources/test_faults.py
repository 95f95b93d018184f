"""What a listener makes of a station that misbehaves."""

import asyncio
import gc
import time
from contextlib import aclosing
from itertools import pairwise

import numpy as np
import pytest

from monitor.base.secrets import Url
from monitor.sources.demuxer import Demuxer
from monitor.sources.events import Audio, Gap, SourceDown, SourceUp
from monitor.sources.feed import Feed
from monitor.sources.reconnecting import ReconnectingSource
from tests.support.encoding import encode, live_mp3, position_s, sweep
from tests.support.listening import Story, hear, listen, stream_config
from tests.support.station import Station
from tests.support.stopwatch import Stopwatch


async def test_a_burst_at_connection_is_dated_back(station, timebase, mp3):
    mount = station.mount("/live", mp3, 120, burst_s=25)
    story = await listen(mount.url, timebase, 30)
    assert story.outline == "Up"
    assert story[0].connected_at == story[0].at == pytest.approx(mount.started_at, abs=2, rel=0)
    assert story.worst_error_s(mount.aired_at) < 2


async def test_each_fault_is_an_outage_with_its_cause_within_15_s(station, timebase, mp3):
    async def suffer(fault, cause):
        mount = station.mount(f"/{fault}", mp3, 120, faults={8: fault, 24: None})
        story = await listen(mount.url, timebase, Story.recovered)
        assert story.outline == "Up Down Up", fault
        (down,) = story.of(SourceDown)
        assert cause in down.cause
        assert fault != "drop" or story.later_causes == ["the server answers 503 Service Unavailable"]
        assert story.told_at[id(down)] - mount.aired_at(8) < 15
        assert mount.aired_at(6) < down.at < mount.aired_at(13)
        assert story.worst_error_s(mount.aired_at) < 2

    causes = {"drop": "closed", "page": "closed", "stall": "stopped", "trickle": "slowly", "rubbish": "not audio"}
    await asyncio.gather(*(suffer(*item) for item in causes.items()))


async def test_a_short_stall_loses_nothing_but_audio_left_out_is_a_gap(station, timebase, mp3):
    stalling, skipping = (station.mount(f"/{f}", mp3, 120, faults={7: f, 12: None}) for f in ("stall", "skip"))
    whole, holed = await asyncio.gather(listen(stalling.url, timebase, 18), listen(skipping.url, timebase, 13))
    assert whole.outline == "Up"
    assert whole.worst_error_s(stalling.aired_at) < 2
    assert holed.outline == "Up Gap"
    (gap,) = holed.of(Gap)
    assert (gap.start, gap.end) == pytest.approx((skipping.aired_at(7), skipping.aired_at(12)), abs=2, rel=0)


async def test_what_a_server_replays_is_heard_once(station, timebase, mp3):
    mount = station.mount("/live", mp3, 120, burst_s=10, faults={15: "drop", 18: None})
    story = await listen(mount.url, timebase, 22)
    assert story.outline == "Up Down Up"
    assert story.of(SourceUp)[1].at == pytest.approx(story.of(SourceDown)[0].at, abs=0.01, rel=0)
    assert position_s(story.samples[-4000:]) == pytest.approx(story.heard_s, abs=2)


async def test_retries_back_off_with_jitter_and_the_outage_is_told_once(stopwatch, mp3):
    with Station(timebase := stopwatch.timebase(50)) as station:
        mount = station.mount("/live", mp3, 120, burst_s=5, faults={0: "drop"})
        listening = asyncio.create_task(listen(mount.url, timebase, lambda story: story.of(SourceUp), timeout_s=600))
        while len(mount.requests) < 8:
            await timebase.sleep(1)
        listening.cancel()
    waits = [later - earlier for earlier, later in pairwise(mount.requests)]
    assert all(wait >= least for wait, least in zip(waits, [0.5, 1, 2, 4, 8, 8, 8], strict=False))
    assert min(waits[4:]) < 32
    assert max(waits[4:]) - min(waits[4:]) > 0.01


async def test_a_fallback_takes_over(station, timebase, mp3):
    first, second = station.mount("/a", mp3, 120, faults={6: "drop"}), station.mount("/b", mp3, 120, burst_s=0)
    fallbacks = [station.url("/missing"), second.url]
    story = await listen(first.url, timebase, Story.recovered, fallback_urls=fallbacks)
    assert [up.source for up in story.of(SourceUp)] == [str(Url(first.url)), str(Url(second.url))]


async def test_the_first_address_takes_over_again_once_it_has_proved_itself_and_nothing_is_lost(stopwatch):
    with Station(timebase := stopwatch.timebase(20)) as station:
        faults = {0: "drop", 5: None, 30: "drop", 35: None, 150: "drop"}
        data = live_mp3(sweep(200))
        first, second = station.mount("/a", data, 200, faults=faults), station.mount("/b", data, 200)
        story = await listen(
            first.url, timebase, lambda story: story.outline.endswith("Gap Down"), fallback_urls=[second.url]
        )
    assert story.outline == "Down Up Gap Down"
    (change,) = story.of(Gap)
    assert change.start == change.end > first.aired_at(35 + 55)
    assert story[-1].at == pytest.approx(first.aired_at(150), abs=2, rel=0)
    assert story.heard_s == pytest.approx(story[-1].at - story.of(SourceUp)[0].at, abs=2)
    assert len(second.requests) == 1


async def test_a_stream_that_never_worked_is_down_from_the_start(station, timebase):
    began_at = timebase.now()
    (down,) = await listen(station.url("/missing"), timebase, len)
    assert down.cause == "the server answers 404 Not Found"
    assert began_at <= down.at <= timebase.now()


async def test_the_codec_can_change_within_a_connection(station, timebase):
    first, second = live_mp3(sweep(8)), encode(sweep(30, start_s=8), codec="mp2", format="mp2", to_hz=24000)
    third = encode(sweep(30, start_s=16), codec="ac3", format="ac3", to_hz=32000)
    mount = station.mount("/live", first + second[: len(first)] + third, 46)
    story = await listen(mount.url, timebase, 24)
    assert "Down" not in story.outline
    assert story[-1].original.codec.name == "ac3"
    assert story.worst_error_s(mount.aired_at) < 2


async def test_a_file_is_heard_once_and_not_billed_again_at_each_retry(station, timebase):
    url = station.file("/offline.mp3", live_mp3(sweep(5)))
    listening = asyncio.create_task(listen(url, timebase, lambda story: len(story.of(SourceUp)) > 1, retry_s=0.2))
    while len(station.requests) < 5:
        await timebase.sleep(1)
    assert not listening.done()
    listening.cancel()
    assert "a file, not a live stream" in (await listen(url, timebase, lambda story: story.of(SourceDown)))[-1].cause


async def test_a_consumer_that_falls_behind_gets_a_gap_and_sees_its_lag(station, timebase, mp3):
    mount = station.mount("/live", mp3, 120)
    listener, story, lags = ReconnectingSource(stream_config(mount.url, max_lag_s=4), timebase), Story(), []
    async with aclosing(listener.events()) as events:
        async for event in events:
            story.append(event)
            if story.of(Gap) and isinstance(event, Audio):
                break
            lags.append(listener.lag_s)
            await timebase.sleep(3)
    story.check_whole()
    assert "cannot keep up" in story.of(Gap)[0].cause
    assert max(lags) > 3
    assert story.worst_error_s(mount.aired_at) < 2


async def test_a_busy_event_loop_is_not_blamed_on_the_sender(mp3):
    def hog():
        nonlocal turn
        stopwatch.tick()
        time.sleep(1.2 / timebase.speed)
        turn = loop.call_soon(hog)

    loop, stopwatch = asyncio.get_running_loop(), Stopwatch(most_s=0.35)
    with Station(timebase := stopwatch.timebase(4)) as station:
        mount, turn = station.mount("/live", mp3, 120, burst_s=4), loop.call_soon(hog)
        try:
            story = await listen(mount.url, timebase, 10)
        finally:
            turn.cancel()
    assert story.outline == "Up"
    assert story.worst_error_s(mount.aired_at) < 2


@pytest.mark.parametrize("step_s", [-3600, 3600])
async def test_a_step_of_the_system_clock_moves_no_time_until_it_has_lasted(stopwatch, mp3, step_s):
    error_s = 0
    true, ours = stopwatch.timebase(40), stopwatch.timebase(40, lambda: error_s)

    def step(story):
        nonlocal error_s
        error_s = step_s * bool(story.heard_s)
        return story.of(SourceDown) and story.recovered()

    with Station(true) as station:
        story = await hear(station.mount("/live", mp3, 120, repeat=True).url, ours, step, timeout_s=200)
        assert story[-1].end == pytest.approx(true.now() + step_s, abs=100, rel=0)
    (down,) = story.of(SourceDown)
    assert "system clock" in down.cause
    Story(story[: list(map(type, story)).index(SourceDown)]).check_whole()
    assert 100 < down.at - story[0].at < 300


async def test_a_stereo_feed_with_one_channel_inverted_is_not_silence(station, timebase):
    mount = station.mount("/live", live_mp3(np.stack([sweep(30), -sweep(30)], axis=1)), 30, burst_s=5)
    assert (await listen(mount.url, timebase, 4)).samples.std() > 0.15


def living(kind):
    return {each for each in gc.get_objects() if type(each) is kind}


async def test_a_failed_connection_is_freed_without_the_garbage_collector(station, timebase, mp3):
    mounts = [station.mount(f"/{fault}", mp3, 120, faults={5: fault}) for fault in ("drop", "stall", "rubbish")]
    gc.collect()
    of_other_tests = living(Feed)
    gc.disable()
    try:
        await asyncio.gather(*(listen(mount.url, timebase, lambda story: story.of(SourceDown)) for mount in mounts))
        assert living(Feed) == of_other_tests
    finally:
        gc.enable()


async def test_closing_leaves_no_task_or_demuxer(station, timebase, mp3):
    tasks, of_other_tests = asyncio.all_tasks(), living(Demuxer)
    await listen(station.mount("/live", mp3, 120).url, timebase, 1)
    assert asyncio.all_tasks() == tasks
    gc.collect()
    assert not [each for each in living(Demuxer) - of_other_tests if not each.failure]
