"""The hard set: what real air does and the first set leaves out."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy.signal import butter, oaconvolve, sosfilt

from benchmarks.recognition import audio
from benchmarks.recognition.audio import RATE_HZ, Audio, samples
from benchmarks.recognition.conditions import AAC, FM_PROCESSOR, MP3, MULTIBAND, OPUS
from benchmarks.recognition.material import Material, write_scene
from benchmarks.recognition.mixer import Mixer, faded
from benchmarks.recognition.scenes import PLAYS_PER_SCENE, changed, excerpt, filler, make_spots, warped
from monitor.training.dynamics import at_level

_JINGLES, _DEALERS, _LAYERED_SONGS, _LAYERED_S = 25, 8, 8, 45.0
_LIMITER = f"{MULTIBAND},volume=14dB,alimiter"


class Scene:
    """A programme in the making, with its truth."""

    def __init__(self, material: Material, name: str) -> None:
        self.material, self.rng, self.mixer = material, material.rng(name), Mixer()
        self.plays: list[dict[str, str | float]] = []

    def play(self, reference: str, sound: Audio, overlap_s: float = 0.0) -> None:
        self.plays.append({"reference": reference, **self.mixer.add(sound, overlap_s)})

    def fill(self, overlap_s: float = 0.0) -> None:
        self.mixer.add(filler(self.material, self.rng).sound, overlap_s)

    def rotation(self, references: dict[str, Audio]) -> Iterator[tuple[str, Audio]]:
        order = [str(name) for name in self.rng.permutation(sorted(references))]
        return ((name, references[name]) for name in islice(cycle(order), PLAYS_PER_SCENE))


def off_air(sound: Audio) -> Audio:
    """As a reference sounds that was cut from another station's air."""
    return at_level(audio.filtered(sound, f"highpass=f=150,lowpass=f=3800,{MULTIBAND}"))


def jingles(scene: Scene, references: dict[str, Audio], speed: tuple[float, float]) -> Audio:
    """Each overlaps its neighbours, and runs at a slightly other speed than its reference."""
    for name, sound in scene.rotation(references):
        scene.fill(overlap_s=0.2)
        scene.play(name, warped(sound, "speed", scene.rng, speed), overlap_s=0.2)
    scene.fill(overlap_s=0.2)
    return scene.mixer.mixed()


def squeezed_spots(scene: Scene, spots: dict[str, Audio], strangers: list[Audio]) -> Audio:
    """Spots that a station plays 1 to 10% faster to fit more in, among look-alikes."""

    def squeezed(sound: Audio) -> Audio:
        return changed(sound, scene.rng.choice(["speed", "tempo"]), scene.rng.uniform(1.01, 1.10))

    for number, (name, sound) in enumerate(scene.rotation(spots)):
        scene.play(name, squeezed(sound))
        if number % 4 == 3:
            scene.mixer.add(squeezed(strangers[scene.rng.integers(len(strangers))]))
            scene.fill()
    return scene.mixer.mixed()


def tagged_spots(scene: Scene, spots: dict[str, Audio]) -> Audio:
    """Each spot, and then another dealer's, which differs in three seconds of words. Half are squeezed a little."""

    def squeezed(sound: Audio) -> Audio:
        return changed(sound, "tempo", scene.rng.uniform(1.005, 1.03)) if scene.rng.random() < 0.5 else sound

    for name, sound in scene.rotation(spots):
        scene.play(name, squeezed(sound))
        scene.fill()
        scene.mixer.add(squeezed(_dealer_spot(scene.material, name, scene.rng)))
        scene.fill()
    return scene.mixer.mixed()


def widely_changed(scene: Scene, warp: str, most: float) -> Audio:
    for name, track in scene.rotation(scene.material.catalog):
        scene.fill()
        scene.play(name, warped(excerpt(track, scene.rng.uniform(15, 30), scene.rng)[0], warp, scene.rng, (0.05, most)))
    scene.fill()
    return scene.mixer.mixed()


def dj_mix(scene: Scene) -> Audio:
    """Each record is up to 8% off its speed or tempo, and is mixed into the next for eight seconds."""
    for name, track in scene.rotation(scene.material.catalog):
        part = excerpt(track, scene.rng.uniform(30, 40), scene.rng)[0]
        part = warped(part, scene.rng.choice(["speed", "tempo"]), scene.rng, (0.0, 0.08))
        scene.play(name, faded(part, 4, 4), overlap_s=8)
    return scene.mixer.mixed()


def far_microphone(scene: Scene) -> Audio:
    """A small loudspeaker, heard across a room whose reverberation is 10 dB over the direct sound, among voices."""
    for name, track in scene.rotation(scene.material.catalog):
        scene.fill()
        scene.play(name, warped(excerpt(track, scene.rng.uniform(10, 30), scene.rng)[0], "clock", scene.rng))
    scene.fill()
    played = np.tanh(6 * sosfilt(butter(2, 250, "high", fs=RATE_HZ, output="sos"), scene.mixer.mixed()))
    heard = []
    for minute in np.array_split(played.astype(np.float32), len(played) // samples(60)):
        response = scene.rng.standard_normal(samples(0.8)) * np.logspace(0, -3, samples(0.8))
        response /= np.linalg.norm(response)
        response[0] = 10 ** (-10 / 20)
        heard.append(oaconvolve(minute, response.astype(np.float32))[: len(minute)])
    talk = scene.material.talk
    voices = sum(np.resize(np.roll(talk, scene.rng.integers(len(talk))), len(played)) for _ in range(3))
    return at_level(np.concatenate(heard)) + at_level(voices, -10)


def relatives(scene: Scene, songs: dict[str, Audio], lures: list[Audio]) -> Audio:
    """Catalogued songs, and as many others that share one of their two layers and must not be billed."""
    for name, song in scene.rotation(songs):
        scene.play(name, excerpt(song, scene.rng.uniform(8, 20), scene.rng)[0])
        scene.mixer.add(excerpt(scene.material.talk, 13, scene.rng)[0])
        scene.mixer.add(excerpt(lures[scene.rng.integers(len(lures))], scene.rng.uniform(8, 20), scene.rng)[0])
        scene.mixer.add(excerpt(scene.material.talk, 13, scene.rng)[0])
    return scene.mixer.mixed()


def radio_songs(scene: Scene) -> Audio:
    """A minute and a half of each song, sped up, with a passage edited out, talked over and crossfaded."""
    for name, track in scene.rotation(scene.material.catalog):
        song = excerpt(track, min(100, len(track) / RATE_HZ - 1), scene.rng)[0]
        song = np.concatenate([song[: len(song) // 2], song[len(song) // 2 + samples(10) :]])
        song = changed(song, "speed", scene.rng.choice([1.0, scene.rng.uniform(1.005, 1.03)])).copy()
        song[: samples(8)] = at_level(song[: samples(8)], -10) + excerpt(scene.material.talk, 8, scene.rng)[0]
        scene.play(name, faded(song, 0, 2), overlap_s=2)
    return scene.mixer.mixed()


def _make_jingles(material: Material) -> dict[str, Audio]:
    """One to five seconds of music, half of them with a voice on top. Reversed, so that nothing else holds them."""
    rng, made = material.rng("jingles"), {}
    for number, seconds in enumerate(np.geomspace(1, 5, _JINGLES)):
        bed = material.beds[number % len(material.beds)][::-1]
        voice = excerpt(material.voices[::-1], seconds, rng)[0]
        made[f"jingle-{number}"] = at_level(excerpt(bed, seconds, rng)[0] + at_level(voice, rng.choice([-60, 0])))
    return made


def _dealer_spot(material: Material, name: str, tags: np.random.Generator) -> Audio:
    """The name decides the bed and the phrases, which have pauses between them. `tags` decides the last words."""
    rng, voices = material.rng(name), material.voices[::-1]
    bed = at_level(excerpt(material.beds[rng.integers(len(material.beds))][::-1], 20, rng)[0], rng.uniform(-14, -4))
    phrases = [np.pad(excerpt(voices, 2.9, rng)[0], (0, samples(0.5))) for _ in range(5)]
    return at_level(bed + np.resize(np.concatenate([*phrases, excerpt(voices, 3, tags)[0]]), len(bed)))


def _make_layered(material: Material) -> tuple[dict[str, Audio], list[Audio]]:
    """Songs of two layers, and for each a relative with the same first layer and a second of its own."""
    rng = material.rng("layers")
    layers = (excerpt(track[::-1], _LAYERED_S, rng)[0] for track in material.unknown)
    songs, lures = {}, []
    for number in range(_LAYERED_SONGS):
        shared, own, other = islice(layers, 3)
        songs[f"layered-{number}"] = at_level(shared + at_level(own, rng.uniform(-6, 3)))
        lures.append(at_level(shared + at_level(other, rng.uniform(-6, 3))))
    return songs, lures


def build(material: Material, out: Path, only: list[str] | None = None) -> None:
    material.write_catalog(out)
    spots, strangers = make_spots(material.beds, material.voices, material.rng("spots"))
    stings, (songs, lures) = _make_jingles(material), _make_layered(material)
    dealers = {f"dealer-{n}": _dealer_spot(material, f"dealer-{n}", material.rng(f"tag-{n}")) for n in range(_DEALERS)}
    for number, (name, sound) in enumerate({**spots, **stings, **dealers}.items()):
        audio.write(out / "spots" / f"{name}.wav", off_air(sound) if number % 2 else sound)
    for name, sound in songs.items():
        audio.write(out / "catalog" / f"{name}.wav", sound)
    programmes = {
        "jingles": (partial(jingles, references=stings, speed=(0.0002, 0.003)), FM_PROCESSOR, MP3),
        "jingles-sped": (partial(jingles, references=stings, speed=(0.005, 0.03)), FM_PROCESSOR, MP3),
        "spots-squeezed": (partial(squeezed_spots, spots=spots, strangers=strangers), MULTIBAND, AAC),
        "spots-tagged": (partial(tagged_spots, spots=dealers), _LIMITER, MP3),
        "radio-songs": (radio_songs, FM_PROCESSOR, MP3),
        "relatives": (partial(relatives, songs=songs, lures=lures), MULTIBAND, MP3),
        "dj-mix": (dj_mix, MULTIBAND, MP3),
        "wide-speed": (partial(widely_changed, warp="speed", most=0.25), MULTIBAND, MP3),
        "wide-tempo": (partial(widely_changed, warp="tempo", most=0.25), "anull", MP3),
        "wide-pitch": (partial(widely_changed, warp="pitch", most=0.12), "anull", MP3),
        "far-microphone": (far_microphone, "anull", OPUS),
    }

    def record(name: str) -> None:
        programme, graph, encoding = programmes[name]
        scene = Scene(material, name)
        write_scene(out / "scenes" / name, programme(scene), graph, encoding, plays=scene.plays)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(record, [name for name in programmes if not only or name in only]))
