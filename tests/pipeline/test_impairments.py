"""Hiss, a dead channel and cancellation in mono, from a source's audio to the journal's events."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from monitor.audio.conversion import Converter
from monitor.base.samples import RATE_HZ
from monitor.demo import synth
from monitor.ledger import AirLog
from monitor.sources.events import Audio, Pcm, SourceDown
from monitor.training.programmes import applause
from store.journal import Journal
from tests.support.encoding import live_mp3
from tests.support.journal import events
from tests.support.recorded import NOON, Live, received

SONG = synth.song(200, 10)
NOISE = np.random.default_rng(0).normal(0, 0.02, 90 * RATE_HZ).astype(np.float32)


def lasting(sound, seconds):
    return np.resize(sound, seconds * RATE_HZ)


def aired(*parts):
    """Each part is one channel, or a pair of them."""
    converter, start, found = Converter(), NOON, []
    for part in parts:
        frames = np.atleast_2d(part).T
        for at in range(0, len(frames), RATE_HZ):
            samples = converter.feed(frames[at : at + RATE_HZ], RATE_HZ)
            end = start + len(samples) / RATE_HZ
            found.append(Audio(start, end, samples, Pcm(frames[at : at + RATE_HZ], RATE_HZ), start, converter.balance))
            start = end
    return found


@pytest.fixture
def told(catalogue, tmp_path):
    def told(audio):
        Live(data := catalogue.copy(tmp_path / "data")).hear(audio).stop()
        with Journal(data) as journal:
            return [event for event in events(journal) if event["type"].split(".")[0] not in ("play", "stream")]

    return told


LONG = lasting(SONG, 75)
FAULTS = {
    "hiss": ("hiss", "noise", NOISE[: len(LONG)]),
    "dull hiss": ("hiss", "noise", lfilter([0.3], [1, -0.9], NOISE[: len(LONG)]).astype(np.float32)),
    "left": ("dead_channel", "left", (0.01 * LONG, LONG)),
    "right": ("dead_channel", "right", (LONG, 0 * LONG)),
    "inverted": ("cancellation", "polarity", (LONG, -0.8 * LONG)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_an_impairment_is_told_with_its_start_and_its_length(told, fault):
    type, cause, sound = FAULTS[fault]
    started, ended = told(aired((SONG, SONG), sound, (lasting(SONG, 15),) * 2))
    assert (started["type"], ended["type"]) == (f"{type}.started", f"{type}.ended")
    assert cause in started["data"]["cause"]
    assert "2026-06-01T12:00:09" <= started["data"]["start"] <= "2026-06-01T12:00:17"
    assert ended["data"]["seconds"] == pytest.approx(75, abs=12 if type == "hiss" else 1.5)


def test_hiss_is_heard_through_a_codec(told):
    assert [
        event["type"] for event in told(received(live_mp3(NOISE[: 70 * RATE_HZ], to_hz=22050, bit_rate=32000)))
    ] == ["hiss.started"]


SOUND = {
    "mono": LONG,
    "two channels alike": (LONG, LONG),
    "the widest stereo": (LONG, lasting(synth.song(201, 9), 75)),
    "one side at a time": np.where(np.arange(len(LONG)) // (20 * RATE_HZ) % 2 == np.c_[[0, 1]], LONG, 0),
    "speech": lasting(synth.voice(202, 15), 75),
    "applause": applause(np.random.default_rng(3), 75),
    "half a minute of hiss": np.concatenate([NOISE[: 30 * RATE_HZ], SONG, NOISE[: 40 * RATE_HZ]]),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_programme_raises_nothing(told, name):
    assert told(aired(SOUND[name])) == []


def test_faint_hiss_is_dead_air_and_nothing_else(told):
    faint = 0.01 * NOISE
    assert [event["type"] for event in told(aired((faint, 0 * faint)))] == ["silence.started", "silence.ended"]


def test_a_reconnection_neither_ends_an_impairment_nor_tells_it_again(told):
    first = aired((LONG, 0 * LONG))
    again = [replace(audio, start=audio.start + 80, end=audio.end + 80) for audio in first]
    assert [event["type"] for event in told([*first, SourceDown(NOON + 75, "reset"), *again])] == [
        "dead_channel.started"
    ]


def test_repeated_and_late_messages_change_nothing():
    with Journal(None) as journal:
        for at, cause in [
            (0, None),
            (100, "noise"),
            (100, "noise"),
            (0, None),
            (200, None),
            (100, "noise"),
            (200, None),
        ]:
            AirLog(journal).impairment("radio", "hiss", NOON + at, cause)
            assert bool(journal.impairments.lasting()) == (len(events(journal)) == 1)
        assert [(event["type"], event["data"]["seconds"]) for event in events(journal)] == [
            ("hiss.started", None),
            ("hiss.ended", 100),
        ]
