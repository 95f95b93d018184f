"""What the demo's catalogue holds, and what its stations put on the air."""

import csv
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import av
import numpy as np

from monitor.demo import synth

BYTES_PER_S = 8000
_RATE_HZ = 22050


@dataclass(frozen=True, slots=True)
class Item:
    sound: Literal["song", "spot", "voice", "silence"]
    seed: int
    seconds: float
    metadata: dict[str, str] = field(default_factory=dict, compare=False)


def _song(seed: int, seconds: float, title: str, artist: str) -> Item:
    return Item("song", seed, seconds, {"title": title, "artist": artist, "isrc": f"ZZDEM00{seed:05}"})


def _spot(seed: int, seconds: float, title: str, advertiser: str) -> Item:
    return Item("spot", seed, seconds, {"title": title, "advertiser": advertiser, "ad_id": f"DEMO{seed:07}"})


_CATALOGUE = {
    "carrier-wave": _song(1, 36, "Carrier Wave", "The Oscillators"),
    "low-pass": _song(2, 40, "Low Pass", "Wavetable Quartet"),
    "side-band": _song(3, 34, "Side Band", "The Oscillators"),
    "night-signal": _song(4, 38, "Night Signal", "Sawtooth Orchestra"),
    "bakery-10": _spot(5, 10, "Fresh at six", "Example Bakery"),
    "bicycles-15": _spot(6, 15, "Spring tune-up", "Example Bicycles"),
    "ferries-10": _spot(7, 10, "Island weekends", "Example Ferries"),
}
_UNKNOWN = {
    "talk": Item("voice", 1, 7),
    "new-spot": Item("spot", 98, 10),
    "other-song": Item("song", 99, 20),
    "dead-air": Item("silence", 0, 24),
}
_PLAYLISTS = {
    "city-fm": "bakery-10 carrier-wave talk bicycles-15 ferries-10 low-pass talk",
    "coast-radio": "new-spot low-pass ferries-10 talk side-band other-song bakery-10",
    "classic-one": "talk new-spot night-signal bicycles-15 carrier-wave talk side-band",
    "night-owl": "side-band dead-air talk ferries-10 night-signal other-song low-pass",
}
STATIONS = tuple(_PLAYLISTS)


def write_catalogue(folder: Path, sheet: Path) -> None:
    """Write the references into `folder` and their metadata into `sheet`."""
    folder.mkdir()
    with sheet.open("w", newline="") as opened:
        rows = csv.DictWriter(opened, ["file", "title", "artist", "isrc", "advertiser", "ad_id"])
        rows.writeheader()
        for name, item in _CATALOGUE.items():
            (folder / f"{name}.mp3").write_bytes(_mp3(item))
            rows.writerow({"file": f"{name}.mp3", **item.metadata})


def rotation(station: str) -> bytes:
    """One round of the station's playlist, as MP3 at `BYTES_PER_S`."""
    return b"".join(_mp3((_CATALOGUE | _UNKNOWN)[name]) for name in _PLAYLISTS[station].split())


@cache
def _mp3(item: Item) -> bytes:
    if item.sound == "silence":
        audio = np.zeros(round(item.seconds * _RATE_HZ), np.float32)
    else:
        audio = getattr(synth, item.sound)(item.seed, item.seconds, _RATE_HZ)
    encoder = av.CodecContext.create("libmp3lame", "w")
    encoder.sample_rate, encoder.layout, encoder.format = _RATE_HZ, "mono", "fltp"
    encoder.bit_rate, encoder.options = 8 * BYTES_PER_S, {"compression_level": "7"}
    frame = av.AudioFrame.from_ndarray(audio[None], "fltp", "mono")
    frame.sample_rate = _RATE_HZ
    return b"".join(bytes(packet) for packet in [*encoder.encode(frame), *encoder.encode(None)])
