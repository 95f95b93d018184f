"""Compiling or loading every kernel ahead of time, so that no stream waits for one."""

import tempfile
from pathlib import Path

import numpy as np
import soxr

from monitor.base.samples import RATE_HZ
from monitor.recognition.fingerprint.describe import describe
from monitor.recognition.fingerprint.registry import DEFAULT_METHODS, load_method, shipped_model
from monitor.recognition.recognizer import Matcher, Recognizer
from store.index import Addition, Index
from store.index.records import Origin, Reference, Scheme

_SECONDS = 5


def warm_up(matcher: Matcher) -> None:
    """Recognise a spot and the same sound as music, also sped up, in a throwaway catalogue with these methods."""
    models = matcher.models or {name: shipped_model(name) for name in DEFAULT_METHODS}
    methods = [load_method(name, model) for name, model in models.items()]
    noise = np.random.default_rng(0).normal(0, 0.1, _SECONDS * RATE_HZ).astype(np.float32)
    fingerprints = describe(noise, methods)
    with tempfile.TemporaryDirectory() as folder:
        index = Index(Path(folder))
        with index.writer() as writer:
            writer.set_methods({method.name: Scheme(models[method.name], method.layout) for method in methods})
            copies = [Reference("a", "spot", _SECONDS, {}), Reference("b", "music", _SECONDS, {})]
            writer.change(add=[Addition(copy, Origin("", "", "", ""), fingerprints) for copy in copies])
        for sound in (noise, soxr.resample(noise, 1.016, 1, "QQ")):
            recognizer = Recognizer(Matcher(index.snapshot()))
            recognizer.feed(sound)
            recognizer.finish()
