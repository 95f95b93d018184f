"""Putting audio together as a station would, and hearing it with the recogniser."""

import av
import numpy as np
import soxr

from monitor.base.samples import RATE_HZ
from monitor.catalogue import Catalogue
from monitor.demo import synth
from monitor.recognition.recognizer import Matcher, Recognizer


def part(samples, start_s, end_s=None):
    return samples[round(start_s * RATE_HZ) : None if end_s is None else round(end_s * RATE_HZ)]


def unknown(seconds, seed=100):
    return synth.song(seed, seconds)


def silence(seconds):
    return np.zeros(round(seconds * RATE_HZ), np.float32)


def at_speed(samples, speed):
    return soxr.resample(samples, speed, 1)


def at_tempo(samples, tempo):
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE_HZ, layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(tempo)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "flt", "mono")
    frame.sample_rate, frame.pts = RATE_HZ, 0
    graph.push(frame)
    graph.push(None)
    parts = []
    while True:
        try:
            parts.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(parts)


def matcher_of(folder, music=(), spots=(), methods=()):
    """`music` and `spots` hold samples by id."""
    catalogue = Catalogue(folder, methods)
    for kind, references in (("music", dict(music)), ("spot", dict(spots))):
        for name, samples in references.items():
            catalogue.add_samples(samples, name, kind=kind)
    return Matcher(catalogue.index.snapshot())


def sightings(matcher, *parts, **options):
    recognizer = Recognizer(matcher, **options)
    return recognizer.feed(np.concatenate(parts)) + recognizer.finish()


def plays(matcher, *parts, **options):
    """The final sightings, in order of their start."""
    ended = (sighting for sighting in sightings(matcher, *parts, **options) if sighting.state == "ended")
    return sorted(ended, key=lambda sighting: (round(sighting.start_s), sighting.reference.id))


def spans(found):
    """Each play's id, start and end, to the nearest second."""
    return [(play.reference.id, round(play.start_s), round(play.end_s)) for play in found]
