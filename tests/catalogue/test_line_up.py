import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.audio import read_file
from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue, line_up
from monitor.catalogue.line_up import Trimmer
from monitor.demo import synth
from tests.support.catalogue import write_wav
from tests.support.encoding import encode

SPOT = synth.spot(1, 6)


def clock(seconds):
    return np.arange(round(seconds * RATE_HZ)) / RATE_HZ


def tone(seconds, hz=1000):
    return 0.125 * np.sin(2 * np.pi * hz * clock(seconds))


def black(seconds):
    return np.zeros(round(seconds * RATE_HZ))


def ident(seconds, period_s, gaps_s, level):
    """A tone that drops to `level` for 250 ms at these times of each period."""
    time_s = clock(seconds) % period_s
    return tone(seconds) * np.where(sum((gap_s <= time_s) & (time_s < gap_s + 0.25) for gap_s in gaps_s), level, 1)


def joined(*parts):
    return np.concatenate(parts).astype(np.float32)


def trimmed(samples, pieces=1):
    return np.concatenate(list(Trimmer().of(np.array_split(samples, pieces))))


POP = [tone(1 / 25), black(2 - 1 / 25)]
PIPS = [*[tone(0.1), black(0.9)] * 5, tone(0.5), black(2)]
LEAD_INS = {
    **{f"{hz} Hz": [tone(5, hz), black(2)] for hz in (400, 440, 997, 1000)},
    "EBU, mixed down": [ident(10, 3, [1], 0.5), black(1)],
    "EBU, left": [ident(10, 3, [0.5], 0), black(1)],
    "GLITS, mixed down": [ident(12, 4, [0, 0.5, 1], 0.5), black(3)],
    "GLITS, right": [ident(13, 4, [0.5, 1], 0), black(3)],
    "a 2-pop": POP,
    "black and a 2-pop": [black(8), *POP],
    "black, tone, black and a 2-pop": [black(6), tone(30), black(8), *POP],
    "two tones": [tone(5), black(1), tone(5, 400), black(2)],
    "a countdown": [tone(5), black(2), *[tone(1 / 30), black(1 - 1 / 30)] * 4, *POP],
    "long black": [black(10)],
}
OPENINGS = {
    "a chime": [tone(3, 440) * np.exp(-clock(3)), black(1)],
    "a slow chime": [tone(4, 1000) * np.exp(-clock(4) / 5), black(1)],
    "time pips": PIPS,
    "pips that end in a second": [*PIPS[:-2], tone(1), black(1)],
    "a held note": [tone(4, 440) + tone(4, 880) / 4, black(1)],
    "a pure note that runs into the song": [tone(4, 440)],
    "a pure note of another pitch": [tone(4, 415), black(1)],
    "a word on a tone": [tone(20) + np.pad(SPOT[:3000], (99_000, 118_500)), black(1)],
    "a long fade from nothing": [synth.song(2, 12) * 10 ** (-3 + clock(12) / 10)],
    "a pause": [black(2)],
    "a click": [SPOT[:400], black(2)],
}


@pytest.mark.parametrize("name", LEAD_INS)
def test_a_lead_in_is_left_out_also_after_lossy_coding(tmp_path, name):
    master = joined(*LEAD_INS[name], SPOT)
    (tmp_path / "master.mp3").write_bytes(encode(master, bit_rate=48000))
    hiss = np.random.default_rng(0).normal(0, 3e-5 if name == "long black" else 2e-4, len(master))
    for samples in (master, joined(master + hiss), read_file(tmp_path / "master.mp3")):
        assert len(trimmed(samples)) / RATE_HZ == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("name", OPENINGS)
def test_an_opening_is_kept(name):
    samples = joined(*OPENINGS[name], SPOT)
    assert np.array_equal(trimmed(samples), samples)


@pytest.mark.parametrize("samples", [joined(*PIPS), joined(tone(10), black(6)), joined(black(9)), joined(black(0.001))])
def test_a_recording_of_nothing_but_tone_or_silence_keeps_its_sound(samples):
    assert np.sum(trimmed(samples) ** 2) == pytest.approx(np.sum(samples**2))


def test_pips_after_the_line_up_belong_to_the_recording():
    samples = joined(tone(5), black(2), *PIPS, SPOT)
    assert (len(samples) - len(trimmed(samples))) / RATE_HZ == pytest.approx(7, abs=0.01)


@given(st.integers(1, 60))
def test_how_the_audio_is_cut_into_pieces_changes_nothing(pieces):
    master = joined(tone(3), black(1), SPOT, SPOT, SPOT, black(6))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_up, "_SEARCHED_SAMPLES", 8 * RATE_HZ)
        assert np.array_equal(trimmed(master, pieces), trimmed(master))
        assert len(trimmed(master)) / RATE_HZ == pytest.approx(18, abs=0.02)


def test_a_master_airs_complete_and_is_unchanged_when_added_again(run, tmp_path):
    write_wav(tmp_path / "master.wav", joined(tone(5), black(2), SPOT, black(8)))
    write_wav(tmp_path / "air.wav", joined(synth.song(100, 3), SPOT, synth.song(101, 3)))
    warnings = run("add", "master.wav", "--kind", "spot").stderr.splitlines()
    assert [line.split(" of ")[0] for line in warnings] == [f"airtally: warning: master has {s}.0 s" for s in (7, 8)]
    for _ in ("as added", "as reindexed"):
        assert Catalogue("data").get("master").duration_s == pytest.approx(6, abs=0.02)
        assert [play["complete"] for play in run("scan", "air.wav", "--format", "jsonl").rows] == [True]
        assert run("add", "master.wav").stdout == "1 unchanged\n"
        assert run("reindex").stderr == ""


def test_reindex_trims_a_master_that_was_stored_whole(run, tmp_path, monkeypatch):
    master = joined(tone(5), black(2), SPOT)
    with monkeypatch.context() as patch:
        patch.setattr(line_up, "_lead_in", lambda _: 0)
        Catalogue("data").add_samples(master, "master")
    assert Catalogue("data").add_samples(master, "master").change == "unchanged"
    assert "master has 7.0 s of line-up tone or silence at its start" in run("reindex").stderr
    assert Catalogue("data").get("master").duration_s == pytest.approx(6, abs=0.02)
