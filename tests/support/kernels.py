"""Compiles the kernels once before the tests, so that their processes only load them."""

import tempfile

import numpy as np

from monitor.catalogue import Catalogue
from monitor.demo import synth
from monitor.pipeline.content_tap import warm_up_labelling
from monitor.recognition.fingerprint.registry import METHODS
from monitor.recognition.recognizer import Matcher
from monitor.recognition.warm_up import warm_up
from monitor.repeats.contours import warm_up_contours
from monitor.repeats.query import QueryBuilder, contour_keys
from monitor.repeats.scan import matches_with
from monitor.repeats.seeds import SeedTable
from tests.support.words import sound

if __name__ == "__main__":
    warm_up_labelling()
    warm_up_contours()
    codes = sound("any", 10)
    builder = QueryBuilder("")
    builder.add(codes, contour_keys(codes, np.arange(len(codes))))
    list(matches_with(SeedTable(builder.query()), [("", codes.tobytes())]))
    for method in METHODS:
        with tempfile.TemporaryDirectory() as folder:
            catalogue = Catalogue(folder, [method])
            for copy in "ab":  # The second is found to overlap the first, which takes kernels of its own.
                catalogue.add_samples(synth.spot(1, 6), copy)
            warm_up(Matcher(catalogue.index.snapshot()))
