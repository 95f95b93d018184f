"""The catalogue's references, inverted index and models, in LMDB."""

from store.index.index import Index
from store.index.records import Addition
from store.index.snapshot import Snapshot
from store.index.writer import Writer

__all__ = ["Addition", "Index", "Snapshot", "Writer"]
