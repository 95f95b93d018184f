"""Made-up broadcasts with a known truth: a reference, and air that holds it or something that is nearly it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from monitor.base.samples import RATE_HZ, Samples
from monitor.recognition.fingerprint.waveform import SLOT_BINS, SLOTS
from monitor.training import dynamics, effects
from monitor.training.degradation import Broadcast, chained
from monitor.training.dynamics import at_level
from monitor.training.sounds import Sounds, count, fitted
from monitor.training.warps import at_speed, at_tempo
from store.index.records import Kind
from store.intervals import Interval

UNDER_TALK, IN_A_ROOM, IN_A_CROWD = "under talk", "in a room", "in a crowd"
_BEFORE_S, _AFTER_S = 3.5, 4.0
_ALIGNED_S = 0.35
_SHORTEST_CLIP_S = 2.0

_STATION = Broadcast(
    phase_rotation=0.3,
    equalisation=0.3,
    multiband_compression=0.5,
    band_limit=0.28,
    echo=0.04,
    reverberation=0.03,
    noise=0.08,
    clipping=0.1,
    codec=0.4,
)
_OTHER_STATION = replace(
    _STATION, multiband_compression=0.8, clipping=0.05, band_limit=0.6, echo=0, reverberation=0, noise=0, codec=0.25
)
_TELLING_FRAMES = 11
_TELLING_SHARE = 0.1  # A layer that holds fewer of a recording's peaks could be missing without a trace.


@dataclass(frozen=True, slots=True)
class AiredSound:
    """What is broadcast, in the reference's own time."""

    case: str
    sound: Samples
    start_s: float | None = 0.0
    """Where in the reference it begins, if it then goes on in time."""
    foreign: Interval | None = None
    """The seconds of `sound` in which it is another recording."""
    missing: NDArray[np.float64] | None = None
    """If a layer is missing, the share of the reference's peaks that it holds in each of some equal steps."""


@dataclass(frozen=True, slots=True)
class Episode:
    case: str
    """What happens in it, and where it is heard."""
    kind: Kind
    reference: Samples
    air: Samples
    aired: Interval
    """The seconds of the air that hold the item."""
    foreign: Interval | None
    start_s: float | None
    speed: float
    missing: NDArray[np.float64] | None

    def is_telling(self, air_s: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether enough is missing around these moments of a foreign item to tell it from the reference."""
        if self.missing is None:
            return np.ones(len(air_s), np.bool_)
        shares = uniform_filter1d(self.missing, _TELLING_FRAMES)
        shares = np.interp(air_s, np.linspace(*self.aired, len(shares)), shares)
        return np.asarray(shares > _TELLING_SHARE / 2)

    def is_aligned(self, air_s: float, reference_s: float) -> bool:
        late_s = (air_s - self.aired.start) * self.speed - reference_s
        return self.start_s is None or abs(self.start_s + late_s) < _ALIGNED_S


def made_up(sounds: Sounds) -> Episode:
    kind: Kind = "spot" if sounds.chance(0.38) else "music"
    make = _short if sounds.chance(0.17) else _spot if kind == "spot" else _song
    reference, item = make(sounds)
    if sounds.chance(0.35 if kind == "spot" else 0.12):  # It was cut from another station's air.
        reference = _OTHER_STATION(reference, sounds.rng)
        reference += at_level(sounds.rng.standard_normal(len(reference), np.float32), sounds.rng.uniform(-90, -28))
    return broadcast(sounds, kind, reference, item)


def broadcast(sounds: Sounds, kind: Kind, reference: Samples, item: AiredSound) -> Episode:
    """Put an item on the air between two others."""
    rng, (sound, warp) = sounds.rng, _warped(sounds, kind, item)
    air = np.pad(sound, (count(_BEFORE_S), count(_AFTER_S)))
    overlaps_s = rng.uniform(0, min(0.25 * len(sound) / RATE_HZ, 0.5 if kind == "spot" else 8), 2) * sounds.chance(0.3)
    before, after = sounds.filler(_BEFORE_S + overlaps_s[0]), sounds.filler(_AFTER_S + overlaps_s[1])
    air[: len(before)] += before
    air[-len(after) :] += after

    # Relatives are rare among the plays that are hard to hear, or else no faint play could be billed.
    ordeal = rng.random() / (1 if item.foreign is None else 0.08) / (1 if kind == "music" else 0.25)
    place = UNDER_TALK if ordeal < 0.27 else IN_A_ROOM if ordeal < 0.43 else IN_A_CROWD if ordeal < 0.6 else ""
    if place == UNDER_TALK:
        air = effects.mixed(air, fitted(sounds.voices(len(air) / RATE_HZ)[0], len(air)), rng.uniform(-6, 22))
    elif place == IN_A_CROWD:
        air = chained(
            [effects.tiny_loudspeaker, effects.across_a_room if sounds.chance(0.4) else effects.reverberate], air, rng
        )
        crowd = chained([effects.add_noise, effects.muffle], sounds.babble(len(air) / RATE_HZ), rng)
        air = effects.mixed(air, fitted(crowd, len(air)), rng.uniform(-12, 16))
    elif place:
        air = chained(
            [effects.across_a_room if sounds.chance(0.6) else effects.reverberate, effects.add_noise], air, rng
        )
        din = sounds.filler(len(air) / RATE_HZ) if sounds.chance(0.6) else rng.standard_normal(len(air), np.float32)
        air = effects.mixed(air, effects.muffle(fitted(din, len(air)), rng), rng.uniform(-25, 0))
    if sounds.chance(0.3 if place in (IN_A_ROOM, IN_A_CROWD) else 0.88):
        air = _STATION(air, rng)
        air = effects.high_pass(air, rng) if sounds.chance(0.05) else air
        air = dynamics.limit(air, rng) if sounds.chance(0.25) else air
    start_s, speed = _BEFORE_S, len(item.sound) / len(sound)
    if len(sound) > count(_SHORTEST_CLIP_S) and sounds.chance(0.3 if place == IN_A_CROWD else 0.1):
        air, start_s = air[count(start_s) :][: len(sound)], 0.0  # It is a clip, with no other air around it.
    aired = Interval(start_s, start_s + len(sound) / RATE_HZ)
    foreign = item.foreign and Interval(*(start_s + edge / speed for edge in item.foreign))
    case = ", ".join(filter(None, [item.case, warp, place]))
    return Episode(
        case,
        kind,
        _as_stored(sounds, reference),
        _as_stored(sounds, air),
        aired,
        foreign,
        item.start_s,
        speed,
        item.missing,
    )


def _as_stored(sounds: Sounds, samples: Samples) -> Samples:
    """With 16 bits, as most audio has, or as it is."""
    samples = at_level(samples)
    return (np.round(samples * 32768) / 32768).astype(np.float32) if sounds.chance(0.8) else samples


def _warped(sounds: Sounds, kind: Kind, item: AiredSound) -> tuple[Samples, str]:
    rng, sound, sign = sounds.rng, item.sound, sounds.rng.choice([-1, 1], p=[0.45, 0.55])
    most = 0.11 if kind == "spot" else 0.25
    size = rng.uniform(0.04, most) if sounds.chance(0.45) else np.exp(rng.uniform(np.log(0.005), np.log(0.1)))
    change = 1 + sign * float(size)
    warps: dict[str, Callable[[], Samples]] = {
        "": lambda: sound,
        "clock": lambda: at_speed(sound, 1 + sign * rng.uniform(2e-5, 3e-4)),
        "drift": lambda: at_speed(sound, 1 + sign * rng.uniform(3e-4, 5e-3)),
        "speed": lambda: at_speed(sound, change),
        "tempo": lambda: at_tempo(sound, change),
        "pitch": lambda: at_tempo(at_speed(sound, change**0.5), change**-0.5),
    }
    shares = np.array([0.37, 0.1, 0.07, 0.19, 0.19, 0.08])
    if kind == "music" and item.foreign:  # A change blurs the evidence, so relatives are rarer here too.
        shares[3:] *= 0.25
    name = str(rng.choice(list(warps), p=shares / shares.sum()))
    return warps[name](), name


def _passage(sounds: Sounds, length: int, shortest_s: float, longest_s: float) -> slice:
    """At the end, at the start or anywhere."""
    size = min(count(sounds.rng.uniform(shortest_s, longest_s)), length // 2)
    start = int(sounds.rng.choice([length - size, 0, int(sounds.rng.integers(length - size))], p=[0.45, 0.2, 0.35]))
    return slice(start, start + size)


def _seconds(passage: slice) -> Interval:
    return Interval(passage.start / RATE_HZ, passage.stop / RATE_HZ)


def _with(sound: Samples, passage: slice, other: Samples) -> Samples:
    changed = sound.copy()
    changed[passage] = other[: passage.stop - passage.start]
    return changed


def _shares_of_peaks(layer: Samples, rest: Samples) -> NDArray[np.float64]:
    """Of the strongest bins of each slot in their mix, the share that a layer holds in each frame."""
    frames = (np.resize(each, (max(1, len(each) // 1024), 1024)) * np.hanning(1024) for each in (layer, rest))
    own, other = (np.abs(np.fft.rfft(each)[:, : SLOTS * SLOT_BINS]).reshape(-1, SLOTS, SLOT_BINS) for each in frames)
    shares: NDArray[np.float64] = np.mean(own.max(axis=2) > other.max(axis=2), axis=1)
    return shares


def _share_of_peaks(layer: Samples, rest: Samples) -> float:
    return float(_shares_of_peaks(layer, rest).mean())


def _ducked(sounds: Sounds, sound: Samples) -> Samples:
    """A passage is turned down or faded, mostly for a presenter who speaks over it."""
    rng, passage = sounds.rng, _passage(sounds, len(sound), 1, 6)
    length = passage.stop - passage.start
    gains_db = np.full(length, -rng.uniform(4, 18), np.float32)
    if sounds.chance(0.35) and (passage.start == 0 or passage.stop == len(sound)):
        fade = np.linspace(1, 0.03, length, dtype=np.float32)
        gains_db = 20 * np.log10(fade[::-1] if passage.start == 0 else fade)
    gains = uniform_filter1d(
        _with(np.ones_like(sound), passage, (10 ** (gains_db / 20)).astype(np.float32)), count(rng.uniform(0.01, 0.3))
    )
    presenter = at_level(fitted(sounds.voices(length / RATE_HZ)[0], length), rng.uniform(-4, 3)) * sounds.chance(0.8)
    ducked: Samples = at_level(sound) * gains + _with(0 * sound, passage, presenter)
    return ducked


def _spot(sounds: Sounds) -> tuple[Samples, AiredSound]:
    rng, seconds = sounds.rng, float(sounds.rng.choice([8, 10, 15, 15, 20, 20, 30]))
    voice, other = sounds.voices(seconds, seconds)
    if sounds.chance(0.35):
        (other,) = sounds.voices(seconds)
    dry, bed_db = sounds.chance(0.2), rng.uniform(-18, 1)
    bed = at_level(sounds.music(seconds), -200 if dry else bed_db)
    if sounds.chance(0.1):  # The bed plays alone for a while, or all through.
        voice = _with(voice, _passage(sounds, len(voice), 2, 8), 0 * voice) * (dry or sounds.chance(0.7))
    spot, whole = voice + bed, Interval(0, seconds)
    passage, draw = _passage(sounds, len(spot), 1.2, 5), rng.random()
    inner = min(passage.start, len(spot) - passage.stop) > count(1.5)
    spoken = dynamics.level_db(voice[passage]) > dynamics.PROGRAMME_LEVEL_DB - 8
    spoken = spoken and _share_of_peaks(voice[passage], bed[passage]) > 2 * _TELLING_SHARE
    # Without a bed to be heard, other words at an edge cannot be told from a spot that was cut short.
    if draw < 0.3 and spoken and (inner or _share_of_peaks(bed[passage], voice[passage]) > _TELLING_SHARE):
        return spot, AiredSound("other words", _with(voice, passage, other) + bed, foreign=_seconds(passage))
    if draw < 0.33 and spoken and not dry and bed_db > -14:
        return spot, AiredSound("words left out", _with(voice, passage, 0 * voice) + bed, foreign=_seconds(passage))
    if 0.33 <= draw < 0.42 and spoken and not dry:
        return spot, AiredSound("another voice", other * sounds.chance(0.85) + bed, foreign=whole)
    if 0.42 <= draw < 0.44 and _share_of_peaks(bed, voice) > 2 * _TELLING_SHARE:
        other_bed, missing = at_level(sounds.music(seconds), bed_db), _shares_of_peaks(bed, voice)
        return spot, AiredSound("another bed", voice + other_bed, foreign=whole, missing=missing)
    if 0.44 <= draw < 0.6:
        kept = count(rng.uniform(3, seconds - 1))
        start = 0 if sounds.chance(0.7) else len(spot) - kept
        return spot, AiredSound("cut short", spot[start : start + kept], start / RATE_HZ)
    if 0.6 <= draw < 0.62 and inner:  # The sender stalls in silence, or loses some of its audio.
        pause = np.zeros(count(rng.uniform(0.3, 3)) * (stalls := sounds.chance(0.5)), np.float32)
        rest = spot[passage.start :] if stalls else spot[passage.start + count(rng.uniform(0.1, 1)) :]
        return spot, AiredSound("hiccup", np.concatenate([spot[: passage.start], pause, rest]), start_s=None)
    if 0.62 <= draw < 0.67:
        hiss = at_level(rng.standard_normal(len(spot), np.float32), rng.choice([-200, rng.uniform(-60, 0)]))
        return spot, AiredSound("dropout", _with(spot, _passage(sounds, len(spot), 0.2, 3), hiss))
    if 0.67 <= draw < 0.75:
        on_top = at_level(sounds.filler(seconds), rng.uniform(-8, 5))
        return spot, AiredSound("sound on top", spot + (on_top if draw < 0.69 else _with(0 * spot, passage, on_top)))
    if 0.75 <= draw < 0.86:
        return spot, AiredSound("ducked", _ducked(sounds, spot))
    return spot, AiredSound("whole", spot)


def _song(sounds: Sounds) -> tuple[Samples, AiredSound]:
    rng, seconds = sounds.rng, float(np.exp(sounds.rng.uniform(np.log(1.8), np.log(32))))
    length_s, start_s, draw = seconds + 8, rng.uniform(3, 5), rng.random()
    song, aired = sounds.music(length_s), slice(count(start_s), count(start_s + seconds))
    whole = Interval(0, seconds)
    if draw < 0.06 and seconds > 5:
        return song, AiredSound("ducked", _ducked(sounds, song[aired]), start_s)
    if draw < 0.43:
        fade = np.linspace(0, seconds / rng.uniform(0.3, 5), len(song[aired]), dtype=np.float32)
        gains = np.sqrt(np.minimum(np.minimum(fade, fade[::-1]), 1)) if sounds.chance(0.25) else np.float32(1)
        return song, AiredSound("song", song[aired] * gains, start_s)
    if draw < 0.44:
        return song, AiredSound("the same notes", effects.scramble_phases(song, rng)[aired], start_s, whole)
    if draw < 0.49:
        mixed = effects.mixed(song[aired], fitted(sounds.music(seconds), len(song[aired])), rng.uniform(-10, 3))
        return song, AiredSound("mixed with another", mixed, start_s)
    own, other = sounds.voices(length_s, length_s) if sounds.chance(0.2) else (sounds.music(length_s) for _ in "ab")
    own, other = at_level(own, rng.uniform(-7, 8)), at_level(other, rng.uniform(-7, 6)) * sounds.chance(0.9)
    # A relative seldom airs for only a moment.
    if draw < 0.57 or (seconds < 4 and sounds.chance(0.8)) or _share_of_peaks(own[aired], song[aired]) < _TELLING_SHARE:
        return song + own, AiredSound("two layers", (song + own)[aired], start_s)
    if seconds > 7 and draw < 0.6:  # The shared layer plays alone at first, or at last.
        passage = _passage(sounds, len(song[aired]), seconds / 3, seconds)
        shared = slice(aired.start + passage.start, aired.start + passage.stop)
        if passage.start == 0 or passage.stop == len(song[aired]):
            own, other = _with(own, shared, 0 * own), _with(other, shared, 0 * own)
            whole = (
                Interval(passage.stop / RATE_HZ, seconds)
                if passage.start == 0
                else Interval(0, passage.start / RATE_HZ)
            )
    missing = _shares_of_peaks(own[aired], song[aired])
    return song + own, AiredSound("one layer of two", (song + other)[aired], start_s, whole, missing)


def _short(sounds: Sounds) -> tuple[Samples, AiredSound]:
    """A jingle, a sting or a chime."""
    rng, seconds = sounds.rng, float(np.exp(sounds.rng.uniform(np.log(0.5), np.log(6))))
    whole = Interval(0, seconds)
    if sounds.chance(0.25):
        seconds, notes_hz = max(seconds, 1.5), sounds.notes_hz(int(rng.integers(2, 6)))
        state, chime = rng.bit_generator.state, sounds.chime(seconds, notes_hz)
        if sounds.chance(0.7):
            return chime, AiredSound("chime", chime)
        rng.bit_generator.state = state  # The same bell plays another tune.
        other = sounds.chime(seconds, [*notes_hz[:-1], notes_hz[-1] * 2 ** (-4 / 12)])
        return chime, AiredSound("another chime", other, foreign=Interval(0, seconds))
    bed, (voice, other) = sounds.music(seconds), sounds.voices(seconds, seconds)
    if sounds.chance(0.5) or _share_of_peaks(voice, bed) < 2 * _TELLING_SHARE:
        return bed, AiredSound("jingle", bed)
    bed = at_level(bed, rng.uniform(-8, 2))
    item = AiredSound("jingle", bed + voice)
    return item.sound, replace(item, case="another ident", sound=bed + other, foreign=whole) if sounds.chance(
        0.3
    ) else item
