"""Long recordings that hold known plays among other music and speech, with their truth."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter, oaconvolve

from benchmarks.recognition import audio
from benchmarks.recognition.audio import RATE_HZ, Audio, samples
from benchmarks.recognition.conditions import Condition
from benchmarks.recognition.material import Material
from monitor.training.dynamics import at_level, level_db

PLAYS_PER_SCENE = 100
_SPOT_S = 20.0


@dataclass(frozen=True)
class Item:
    """One stretch of a programme; `reference` is None where nothing should be reported."""

    sound: Audio
    reference: str | None = None
    reference_start: float = 0.0


def excerpt(track: Audio, seconds: float, rng: np.random.Generator) -> tuple[Audio, float]:
    """A stretch with no second of near silence, if the track has one, and where it starts."""
    for _ in range(50):
        start = int(rng.integers(len(track) - samples(seconds)))
        part = track[start : start + samples(seconds)]
        quietest = min(level_db(part[i : i + RATE_HZ]) for i in range(0, len(part) - RATE_HZ + 1, RATE_HZ))
        if quietest > max(-55.0, level_db(part) - 20):
            break
    return at_level(part), start / RATE_HZ


def filler(material: Material, rng: np.random.Generator) -> Item:
    source = material.talk if rng.random() < 0.3 else material.unknown[rng.integers(len(material.unknown))]
    return Item(excerpt(source, rng.uniform(4, 12), rng)[0])


def warped(
    sound: Audio, warp: str | None, rng: np.random.Generator, amount: tuple[float, float] | None = None
) -> Audio:
    """Change speed, tempo or pitch up or down, by a share within `amount`."""
    if warp is None:
        return sound
    amount = amount or ((50e-6, 250e-6) if warp == "clock" else (0.01, 0.05))
    return changed(sound, warp, 1 + rng.choice([-1, 1]) * rng.uniform(*amount))


def changed(sound: Audio, warp: str, ratio: float) -> Audio:
    speed = f"asetrate={round(RATE_HZ * ratio)},aresample={RATE_HZ}"
    graphs = {"clock": speed, "speed": speed, "tempo": f"atempo={ratio}", "pitch": f"{speed},atempo={1 / ratio}"}
    return audio.filtered(sound, graphs[warp])


def music_programme(material: Material, condition: Condition, rng: np.random.Generator) -> Iterator[Item]:
    order = rng.permutation(sorted(material.catalog))
    for reference in np.resize(order, PLAYS_PER_SCENE):
        yield filler(material, rng)
        sound, start = excerpt(material.catalog[reference], rng.uniform(*condition.play_s), rng)
        yield Item(warped(sound, condition.warp, rng), str(reference), start)
    yield filler(material, rng)


def make_spots(beds: list[Audio], talk: Audio, rng: np.random.Generator) -> tuple[dict[str, Audio], list[Audio]]:
    """Advertisements in look-alike families, and the look-alikes that stay out of the catalogue.

    Versions a and b of a family share the bed and differ in voice-over; c is a with another
    last five seconds of voice. The uncatalogued one has the same bed and a voice of its own.
    """
    voices = iter(rng.permutation(len(talk) // samples(_SPOT_S)))

    def voice() -> Audio:
        start = next(voices) * samples(_SPOT_S)
        return at_level(talk[start : start + samples(_SPOT_S)])

    spots, strangers = {}, []
    for number, track in enumerate(beds):
        bed = at_level(excerpt(track, _SPOT_S, rng)[0], -6)
        first, tag = voice(), samples(5)
        retagged = np.concatenate([first[:-tag], voice()[:tag]])
        for version, words in zip("abc", (first, voice(), retagged), strict=True):
            spots[f"spot-{number}{version}"] = bed + words
        strangers.append(bed + voice())
    return spots, strangers


def ad_programme(
    material: Material, spots: dict[str, Audio], strangers: list[Audio], rng: np.random.Generator
) -> Iterator[Item]:
    """Breaks of spots back to back, some twice in a row, among look-alikes that must not be billed."""
    names = sorted(spots)
    for _ in range(PLAYS_PER_SCENE // 4):
        yield Item(excerpt(material.unknown[rng.integers(len(material.unknown))], 10, rng)[0])
        name = ""
        for _ in range(4):
            if not name or rng.random() > 0.2:
                name = names[rng.integers(len(names))]
            yield Item(spots[name], name)
        yield Item(strangers[rng.integers(len(strangers))])


def negative_programme(material: Material, rng: np.random.Generator) -> Iterator[Item]:
    """Nothing from the catalogue: all the other music, talk, silence, line-up tones, hum and hiss."""
    yield from (Item(at_level(track)) for track in material.unknown)
    yield Item(material.talk[: samples(1800)])
    time_s = np.arange(samples(60)) / RATE_HZ
    yield Item(np.zeros(len(time_s), np.float32))
    for hz in (50, 440, 1000):
        yield Item(at_level(np.sin(2 * np.pi * hz * time_s).astype(np.float32)))
    yield Item(at_level(rng.standard_normal(len(time_s), np.float32)))


def _in_a_room(sound: Audio, rng: np.random.Generator) -> Audio:
    """Reverberation of 0.5 s as strong as the direct sound, and rumble 5 dB below the result."""
    response = rng.standard_normal(samples(0.5)) * np.logspace(0, -3, samples(0.5))
    response /= np.linalg.norm(response)
    response[0] = 1
    heard = oaconvolve(sound, response.astype(np.float32))[: len(sound)]
    noise = lfilter([1], [1, -0.8], rng.standard_normal(len(sound))).astype(np.float32)
    return at_level(heard) + at_level(noise, -5)


def broadcast(
    items: list[Item], condition: Condition, talk: Audio, rng: np.random.Generator
) -> tuple[Audio, list[dict[str, str | float]]]:
    """Join a programme, degrade it, and list its plays in seconds of the result."""
    edges = np.cumsum([0, *(len(item.sound) for item in items)]) / RATE_HZ
    truth: list[dict[str, str | float]] = [
        {"reference": item.reference, "start": start, "end": end, "reference_start": item.reference_start}
        for item, start, end in zip(items, edges[:-1], edges[1:], strict=True)
        if item.reference
    ]
    sound = np.concatenate([item.sound for item in items])
    if condition.under_speech_db is not None:
        voice = np.resize(np.roll(talk, rng.integers(len(talk))), len(sound))
        sound = voice + sound * np.float32(10 ** (-condition.under_speech_db / 20))
    if condition.room:
        sound = _in_a_room(sound, rng)
    return sound, truth
