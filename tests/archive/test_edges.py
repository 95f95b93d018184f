"""From a real source through the recogniser to `airtally clip`: the clip's edges are the play's, and the spot's."""

import ctypes.util
import os
import subprocess
import time

import numpy as np
import pytest
import soxr
from aiohttp import web

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.demo import synth
from tests.support.daemon import Daemon, instant, wait_for
from tests.support.encoding import encode, live_mp3
from tests.support.icecast import Icecast
from tests.support.programs import missing, require
from tests.support.recorded import edges_s
from tests.support.station import Station

SOURCES = {"icecast-mp3": ".mp3", "icecast-vorbis": ".ogg", "icecast-opus": ".ogg", "hls": ".m4a", "card": ".ogg"}
ALSA = """pcm.studio {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}"; format raw
    hint {{ show on; description "studio" }} }}
pcm.default {{ type null }}"""


def card(folder, air):
    if not (ctypes.util.find_library("portaudio") and ctypes.util.find_library("asound")):
        missing("PortAudio with ALSA")
    soxr.resample(air, RATE_HZ, 44100).tofile(folder / "card.raw")
    (folder / "alsa.conf").write_text(ALSA.format(folder / "card.raw"))
    return {**os.environ, "ALSA_CONFIG_PATH": str(folder / "alsa.conf")}


def hls(folder, station, air):
    """An event's playlist that shows each segment from when it ends, counted from the first request."""
    (folder / "in.m4a").write_bytes(encode(air, codec="aac", format="ipod", bit_rate=64000))
    packaging = "-v error -i in.m4a -c copy -f hls -hls_time 2 -hls_list_size 0 all.m3u8"
    subprocess.run([require("ffmpeg"), *packaging.split()], cwd=folder, check=True)
    for file in folder.glob("*.ts"):
        station.file(f"/{file.name}", file.read_bytes())
    head, *segments = (folder / "all.m3u8").read_text().removesuffix("#EXT-X-ENDLIST\n").split("#EXTINF")
    asked_at = []

    async def playlist(_):
        asked_at.append(time.time())
        return web.Response(text="#EXTINF".join([head, *segments[: 2 + int(asked_at[-1] - asked_at[0]) // 2]]))

    return station.route("/live.m3u8", playlist)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, catalogue):
    folder = tmp_path_factory.mktemp("edges")
    Catalogue(catalogue.copy(folder / "data")).remove(["song-1", "song-2", "song-3"])
    mono = np.concatenate([synth.song(100, 7), catalogue.audio["spot-2"], synth.song(101, 25)])
    air, duration_s = np.stack([mono, mono], axis=1), len(mono) / RATE_HZ
    pages = {"format": "ogg", "bit_rate": 96000, "page_duration": "250000"}
    mounts = {
        "icecast-mp3": (live_mp3(air, to_hz=44100, bit_rate=128000), "audio/mpeg"),
        "icecast-vorbis": (encode(air, codec="vorbis", to_hz=44100, **pages), "application/ogg"),
        "icecast-opus": (encode(air, codec="libopus", to_hz=48000, **pages), "application/ogg"),
    }
    with Icecast() as icecast, Station() as station:
        streams = [{"name": name, "url": icecast.url(f"/{name}"), "retry_s": 0.1} for name in mounts]
        streams += [{"name": "hls", "url": hls(folder, station, air)}, {"name": "card", "device": "studio"}]
        with Daemon(folder, card(folder, air), stream=streams, archive={"file_s": 4}) as daemon:
            for name, (content, type) in mounts.items():
                icecast.send(f"/{name}", content, duration_s, type)
            wait_for(lambda: {play["stream"] for play in daemon.plays()} == set(SOURCES))
    return daemon


@pytest.mark.parametrize(("stream", "suffix"), SOURCES.items())
def test_a_clips_edges_are_within_half_a_second_of_the_plays(daemon, catalogue, tmp_path, stream, suffix):
    play = daemon.plays(stream)[0]
    outcome = daemon.command("clip", play["id"], "-o", tmp_path)
    path = tmp_path / f"{play['id']}{suffix}"
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, f"{path}\n", "")
    early_s, late_s = edges_s(path, spot := catalogue.audio["spot-2"])
    print(f"{stream}: starts {early_s:.3f} s early, ends {late_s:.3f} s late")
    assert abs(early_s) < 0.5 and abs(late_s) < 0.5
    played_s = instant(play["end"]) - instant(play["start"])
    assert early_s + len(spot) / RATE_HZ + late_s == pytest.approx(played_s, abs=0.5)
