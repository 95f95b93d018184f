"""Audio that another program writes to a named pipe."""

import asyncio
import os

import numpy as np
import pytest

from monitor.sources.events import SourceDown, SourceUp
from tests.support.encoding import encode, position_s, sweep
from tests.support.listening import Story, listen, trial


@pytest.fixture
def timebase(stopwatch):
    return stopwatch.timebase(20)


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(path := tmp_path / "tuner")
    return str(path)


async def write(pipe, timebase, data, duration_s, pause=(0, 0)):
    """In real time, in pieces that end in the middle of a frame. `pause` is a position and a length, in seconds."""
    with await asyncio.to_thread(open, pipe, "wb", buffering=0) as file:
        began, size = timebase.steady(), 4001
        for at in range(0, len(data), size):
            position = duration_s * at / len(data)
            await timebase.sleep(began + position + pause[1] * (position > pause[0]) - timebase.steady())
            file.write(data[at : at + size])


@pytest.mark.parametrize(
    "raw",
    [
        {"rate_hz": 24000},
        {"rate_hz": 16000, "channel_count": 2, "format": "s24le"},
        {"rate_hz": 8000, "format": "f32le"},
        {"rate_hz": 8000, "format": "u8"},
        None,
    ],
)
async def test_bare_samples_or_a_known_format_are_heard_until_the_writer_ends(pipe, timebase, raw):
    if raw:
        form, audio = raw.get("format", "s16le"), np.stack([sweep(8)] * raw.get("channel_count", 1), axis=1)
        data = encode(audio, codec=f"pcm_{form}", format=form, to_hz=raw["rate_hz"])
    else:
        data = encode(sweep(8))
    story, _ = await asyncio.gather(
        listen(None, timebase, lambda story: story.of(SourceDown), pipe=pipe, raw=raw), write(pipe, timebase, data, 8)
    )
    assert story.outline == "Up Down"
    assert (story[0].connected_at, story[-1].cause) == (None, "no program is writing to the pipe")
    assert story.heard_s == pytest.approx(8, abs=0.4)
    assert position_s(story.samples[-11025:]) == pytest.approx(7.4, abs=0.3)


async def test_a_writer_that_pauses_is_not_killed_and_is_picked_up_at_a_whole_frame(pipe, timebase):
    data = encode(sweep(20), codec="pcm_s16le", format="s16le", to_hz=16000)
    writing = asyncio.create_task(write(pipe, timebase, data, 20, pause=(5.05, 7)))  # It stops after an odd byte.
    story = await listen(None, timebase, Story.recovered, pipe=pipe, raw={"rate_hz": 16000}, timeout_s=4)
    writing.cancel()
    assert story.outline == "Up Down Up"
    assert np.abs(story.samples[-11025:]).max() == pytest.approx(0.3, abs=0.02)


async def test_a_pipe_has_one_reader_at_a_time(pipe, timebase):
    first, second = await asyncio.gather(*(trial(None, timebase, pipe=pipe, timeout_s=4) for _ in range(2)))
    assert first.failure == "no program is writing to the pipe"
    assert "is in use" in second.failure
    for _ in range(2):
        story = await listen(None, timebase, lambda story: story.of(SourceUp | SourceDown), pipe=pipe, timeout_s=4)
        assert story[0].cause == first.failure


async def test_what_is_no_pipe_is_refused(tmp_path, timebase):
    assert "mkfifo" in (await trial(None, timebase, pipe=str(tmp_path))).failure
    assert "No such file" in (await trial(None, timebase, pipe=str(tmp_path / "absent"))).failure
