"""Training `learned`."""

import numpy as np
import pytest

from monitor.demo import synth
from monitor.recognition.fingerprint.describe import frames_of
from monitor.recognition.fingerprint.registry import load_method
from monitor.training.effects import mixed
from monitor.training.material import Material
from monitor.training.trainers import train
from store.errors import AirtallyError
from tests.support.catalogue import write_wav


def test_training_gives_words_that_survive_speech_and_tell_songs_apart(tmp_path):
    songs = [write_wav(tmp_path / f"{seed}.wav", synth.song(seed, 60)) for seed in range(10, 17)]
    model = train("learned", Material(songs, [write_wav(tmp_path / "talk.wav", synth.voice(1, 60))], seed=1))
    method, song = load_method("learned", model.to_bytes()), synth.song(1, 10)

    def bit_errors(other):
        clean, heard = (frames_of([samples], [method])[0].words for samples in (song, other))
        return np.bitwise_count(clean ^ heard).mean() / 16

    assert bit_errors(mixed(song, synth.voice(2, 10), 0)) < 0.3 < 0.42 < bit_errors(synth.song(2, 10))


def test_too_little_audio_is_refused(tmp_path):
    with pytest.raises(AirtallyError, match="too little audio"):
        train("learned", Material([write_wav(tmp_path / "short.wav", synth.song(1, 30))]))
