"""Putting audio together as a station would, and hearing it with the recogniser."""

import numpy as np

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.demo import synth
from monitor.recognition.recognizer import DEFAULT_THRESHOLD, Matcher, Recognizer


def part(samples, start_s, end_s=None):
    return samples[round(start_s * RATE_HZ) : None if end_s is None else round(end_s * RATE_HZ)]


def unknown(seconds, seed=100):
    return synth.song(seed, seconds)


def silence(seconds):
    return np.zeros(round(seconds * RATE_HZ), np.float32)


def matcher_of(folder, music=(), spots=(), methods=()):
    """`music` and `spots` hold samples by id."""
    catalogue = Catalogue(folder, methods)
    for kind, references in (("music", dict(music)), ("spot", dict(spots))):
        for name, samples in references.items():
            catalogue.add_samples(samples, name, kind=kind)
    return Matcher(catalogue.index.snapshot())


def sightings(matcher, *parts, threshold=DEFAULT_THRESHOLD, recognizer=Recognizer):
    recognizer = recognizer(matcher, threshold)
    return recognizer.feed(np.concatenate(parts)) + recognizer.finish()


def plays(matcher, *parts, **options):
    """The final sightings, in order of their start."""
    ended = (sighting for sighting in sightings(matcher, *parts, **options) if sighting.state == "ended")
    return sorted(ended, key=lambda sighting: (round(sighting.start_s), sighting.reference.id))


def spans(found):
    """Each play's id, start and end, to the nearest second."""
    return [(play.reference.id, round(play.start_s), round(play.end_s)) for play in found]
