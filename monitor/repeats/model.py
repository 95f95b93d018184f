"""The model that makes the air's words."""

import hashlib
from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path

from monitor.recognition.fingerprint.method import Method
from monitor.recognition.fingerprint.registry import load_method, shipped_model
from store.index import Index

METHOD = "learned"


class WordModel:
    """The catalogue's own `learned` model, whose words the recogniser computes anyway, or else the shipped one."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.digest = hashlib.blake2s(content, digest_size=5).hexdigest()

    @cached_property
    def method(self) -> Method:
        return load_method(METHOD, self.content)


def word_model(models: Mapping[str, bytes]) -> WordModel:
    """`models` are those of a catalogue."""
    return _shared(models.get(METHOD))


def word_model_in(data_dir: Path) -> WordModel:
    return word_model(Index(data_dir).snapshot().models)


@lru_cache(maxsize=2)
def _shared(content: bytes | None) -> WordModel:
    return WordModel(content or shipped_model(METHOD))
