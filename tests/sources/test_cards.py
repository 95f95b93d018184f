"""Sound cards, played by ALSA's file plugin through the real PortAudio."""

import asyncio
import ctypes.util
import itertools
import os
import time

import numpy as np
import pytest

from monitor.sources.devices import Device, find_device, portaudio
from monitor.sources.events import Audio, Gap, SourceDown
from monitor.sources.transport import SourceError
from tests.support.cli import airtally
from tests.support.encoding import position_s, sweep
from tests.support.listening import listen, trial
from tests.support.programs import missing

ALSA = """pcm.studio {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}"; format raw
    hint {{ show on; description "studio" }} }}
pcm.default {{ type null }}"""


@pytest.fixture(scope="module", autouse=True)
def card(tmp_path_factory):
    """Channel 1 is a sweep, and channel 2 is the sweep from 200 s on. It records as fast as it is read."""
    if not (ctypes.util.find_library("portaudio") and ctypes.util.find_library("asound")):
        missing("PortAudio with ALSA")
    folder = tmp_path_factory.mktemp("card")
    np.stack([sweep(60, 44100), sweep(60, 44100, 200)], axis=1).tofile(folder / "input.raw")
    (folder / "alsa.conf").write_text(ALSA.format(folder / "input.raw"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "ALSA_CONFIG_PATH", str(folder / "alsa.conf"))
        ctypes.CDLL(ctypes.util.find_library("asound")).snd_config_update_free_global()
        portaudio()._terminate()
        portaudio()._initialize()
        yield


def test_devices_lists_the_card():
    assert "studio" in [row["device"] for row in airtally("devices", "--format", "jsonl").rows]


async def test_the_channels_of_one_card_are_separate_streams(timebase, monkeypatch):
    opened, original = [], portaudio().InputStream
    monkeypatch.setattr(portaudio(), "InputStream", lambda *options: opened.append(options) or original(*options))
    left, right = await asyncio.gather(*(listen(None, timebase, 3, device="studio", channels=[n]) for n in (1, 2)))
    assert position_s(left.samples[:11025]) < 60
    assert 200 < position_s(right.samples[:11025]) < 260
    assert left.of(Audio)[0].original.frames.shape[1] == 1
    assert len(opened) <= 1


async def test_an_overrun_is_a_gap_and_unplugging_an_outage(timebase, monkeypatch):
    """No plugin can do either, so PortAudio's reports of them are put into its real reads."""
    read, reads = portaudio().InputStream.read, itertools.count()
    began = timebase.steady()

    def faulty(stream, frames):
        number = next(reads)
        time.sleep(max(0, began + number * frames / stream.samplerate - timebase.steady()) / timebase.speed)
        if number == 120:
            raise portaudio().PortAudioError("Device unavailable", -9985)
        return read(stream, frames)[0], number == 60

    monkeypatch.setattr(portaudio().InputStream, "read", faulty)
    story = await listen(None, timebase, lambda story: story.outline.endswith("Down Up"), device="studio")
    assert story.of(Gap)[0].cause == "the sound card overran"
    assert "unplugged" in story.of(SourceDown)[0].cause


async def test_a_wrong_card_is_named(timebase):
    assert "'hw:9' is missing or in use; there are: " in (await trial(None, timebase, device="hw:9")).failure


def test_a_card_is_found_by_key_or_name():
    devices = [Device(0, "USB Audio: - (hw:10,0)", 2, 48000), Device(1, "Delta Audio: 1010 (hw:1,0)", 8, 48000)]
    assert [find_device(name, devices).index for name in ("hw:1", "hw:1,0", "hw:10", "usb")] == [1, 1, 0, 0]
    with pytest.raises(SourceError, match="fits several"):
        find_device("Audio", devices)
