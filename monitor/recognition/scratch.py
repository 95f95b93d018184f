"""A throwaway catalogue of some arrays, for warming up and for training."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from monitor.base.samples import RATE_HZ, Samples
from monitor.recognition.fingerprint.describe import describe
from monitor.recognition.fingerprint.registry import DEFAULT_METHODS, load_method, shipped_model
from monitor.recognition.search.matcher import Matcher
from store.index import Addition, Index
from store.index.records import Kind, Origin, Reference, Scheme


@contextmanager
def scratch_catalogue(
    references: Iterable[tuple[str, Kind, Samples]], models: Mapping[str, bytes] | None = None
) -> Iterator[Matcher]:
    """Each reference is an id, a kind and its audio. Without `models` it has the default methods."""
    models = models or {name: shipped_model(name) for name in DEFAULT_METHODS}
    methods = [load_method(name, model) for name, model in models.items()]
    additions = [
        Addition(Reference(id, kind, len(samples) / RATE_HZ, {}), Origin("", "", "", ""), describe(samples, methods))
        for id, kind, samples in references
    ]
    with tempfile.TemporaryDirectory() as folder:
        index = Index(Path(folder))
        with index.writer() as writer:
            writer.set_methods({method.name: Scheme(models[method.name], method.layout) for method in methods})
            writer.change(add=additions)
        yield Matcher(index.snapshot())
