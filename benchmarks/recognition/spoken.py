"""Synthetic speech to train on: made-up words, read by eSpeak NG in many voices."""

import subprocess
from pathlib import Path

import numpy as np

_VOICES = ["en", "en-us+m3", "en+f2", "de", "es+f4", "pl+m5", "en+klatt", "nl+f1", "sv+m2", "tr+f3", "pt+m7", "en+f5"]
_ONSETS = ["", "b", "br", "d", "f", "g", "k", "l", "m", "n", "p", "pl", "r", "s", "sh", "st", "t", "v", "w"]
_RHYMES = ["a", "al", "an", "e", "ee", "el", "er", "i", "in", "ing", "o", "oo", "or", "u", "un", "y"]
_WORDS = 450


def spoken_files(folder: Path) -> list[Path]:
    """About three minutes in each voice."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, paths = np.random.default_rng(0), []
    for voice in _VOICES:
        words = [
            "".join(rng.choice(_ONSETS) + rng.choice(_RHYMES) for _ in range(rng.integers(1, 3)))
            + rng.choice(["", ",", "."], p=[0.85, 0.08, 0.07])
            for _ in range(_WORDS)
        ]
        paths.append(folder / f"{voice}.wav")
        speed = str(rng.integers(140, 185))
        subprocess.run(["espeak-ng", "-v", voice, "-s", speed, "-w", paths[-1], " ".join(words)], check=True)
    return paths
