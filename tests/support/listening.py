"""Listening to a source in a test, and checking the story that it tells."""

import asyncio
from contextlib import aclosing
from itertools import pairwise

import msgspec
import numpy as np
import pytest

from monitor.base.samples import RATE_HZ
from monitor.base.secrets import typed
from monitor.config.streams import StreamConfig
from monitor.sources.events import Audio, Gap, SourceDown, SourceTitle, SourceUp
from monitor.sources.probe import probe
from monitor.sources.reconnecting import ReconnectingSource
from tests.support.encoding import position_s


def stream_config(url=None, **settings):
    return msgspec.convert({"name": "radio", "url": url, **settings}, StreamConfig, dec_hook=typed)


async def trial(url=None, timebase=None, **settings):
    (only,) = await probe(stream_config(url, **settings), timebase)
    return only


class Story(list):
    """A listener's events."""

    def __init__(self, events=()):
        super().__init__(events)
        self.told_at = {}
        self.later_causes = []
        """Those that were told during an outage. Only its first `SourceDown` is among the events."""

    def append(self, event):
        if isinstance(event, SourceDown) and self and isinstance(self[-1], SourceDown):
            self.later_causes.append(event.cause)
        else:
            super().append(event)

    def of(self, kind):
        return [event for event in self if isinstance(event, kind)]

    @property
    def heard_s(self):
        return sum(len(audio.samples) for audio in self.of(Audio)) / RATE_HZ

    @property
    def samples(self):
        return np.concatenate([audio.samples for audio in self.of(Audio)])

    @property
    def outline(self):
        """Such as "Up Down Up Gap"."""
        return " ".join(type(event).__name__.removeprefix("Source") for event in self.of(SourceUp | SourceDown | Gap))

    def recovered(self):
        """Whether some seconds of audio have followed an outage."""
        return (
            bool(self.of(SourceDown | Gap)) and len(self) > 4 and all(isinstance(event, Audio) for event in self[-4:])
        )

    def worst_error_s(self, aired_at):
        """For a `sweep`, of which second `s` aired at `aired_at(s)`."""
        long_enough = [audio for audio in self.of(Audio) if len(audio.samples) > RATE_HZ / 4]
        return max(abs((audio.start + audio.end) / 2 - aired_at(position_s(audio.samples))) for audio in long_enough)

    def check_whole(self):
        """Each moment is told once and in order, as audio or as an outage."""
        for before, after in pairwise(event for event in self if not isinstance(event, SourceTitle)):
            end = before.at if isinstance(before, SourceUp | SourceDown) else before.end
            start = after.at if isinstance(after, SourceUp | SourceDown) else after.start
            if isinstance(before, SourceDown):
                assert isinstance(after, SourceUp) and (before is self[0] or start >= end - 2e-3)
            else:
                assert start == pytest.approx(end, abs=2e-3, rel=0)


async def hear(url, timebase, until, **settings):
    """Listen until `until(story)` holds, or for that many seconds of audio."""
    story = Story()
    try:
        async with (
            asyncio.timeout(60),
            aclosing(ReconnectingSource(stream_config(url, **settings), timebase).events()) as events,
        ):
            async for event in events:
                story.append(event)
                story.told_at[id(event)] = timebase.now()
                if until(story) if callable(until) else story.heard_s >= until:
                    break
    except TimeoutError:
        pytest.fail(f"still waiting after {story.heard_s:.1f} s of audio and {story.of(SourceUp | SourceDown | Gap)}")
    return story


async def listen(url, timebase, until, **settings):
    """The same, checking that the story is whole."""
    story = await hear(url, timebase, until, **settings)
    story.check_whole()
    return story
