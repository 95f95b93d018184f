import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from monitor import AirtallyError, Catalogue, Fingerprinter, Listener
from monitor.demo import synth
from tests.support.catalogue import write_wav

MANUAL = Path(__file__).parents[1] / "docs/python.md"


def test_the_manuals_examples_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    song = synth.song(1, 8, 44100)
    write_wav(tmp_path / "song.wav", song, 44100)
    names = {"samples": np.concatenate([synth.voice(100, 2, 44100), song])}
    for example in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        exec(example, names)
    assert [event["type"] for event in names["events"]] == ["play.started", "play.ended"]
    play = names["events"][1]["data"]
    assert (play["reference"], play["title"]) == ("song", "A song")
    assert (play["start"], play["end"]) == pytest.approx((2, 10), abs=0.3)
    assert names["frames"][-1]["time"] == pytest.approx(10, abs=0.03)


def test_stereo_integers_in_uneven_chunks_give_what_they_give_whole(catalogue):
    air = (np.stack([synth.spot(2, 6, 48000)] * 2, axis=1) * 32767).astype(np.int16)

    def fed(stage, chunks):
        return [each for chunk in chunks for each in stage.feed(chunk)] + stage.finish()

    cuttings = [air], np.split(air, [0, 1, 777, 50_000, 50_001, 200_000])
    plays = [[e["data"] for e in fed(Listener(Catalogue(catalogue.data), 48000), chunks)] for chunks in cuttings]
    assert plays[0] == plays[1]
    assert plays[0][-1]["reference"] == "spot-2"
    frames = [fed(Fingerprinter(48000), chunks) for chunks in cuttings]
    assert frames[0] == frames[1]
    assert [frame["frame"] for frame in frames[0]] == list(range(65))


def test_mistakes_raise_the_one_error(catalogue, tmp_path):
    with pytest.raises(AirtallyError, match="no catalogue"):
        Listener(Catalogue(tmp_path), 44100)
    with pytest.raises(AirtallyError, match="shape"):
        Listener(Catalogue(catalogue.data), 44100).feed(np.zeros((2, 44100)))
    with pytest.raises(AirtallyError, match="there are none"):
        Catalogue(tmp_path).add_samples([], "a")


def test_browsing_the_catalogue_imports_neither_numba_nor_ffmpeg(catalogue):
    program = (
        "import sys, monitor; assert 'numpy' not in sys.modules; "
        "assert monitor.Catalogue(sys.argv[1]).page().total; assert not {'numba', 'av'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, catalogue.data], check=True)
