"""A catalogue larger than the disk could hold: references whose postings are their own, and whose sound is a pool's.

Each takes the codes of one distractor, with some bits flipped throughout, so its keys are nearly as skewed as those of
music and its neighbouring frames just as alike. It is filed as a copy of that distractor, from which a candidate gets
its codes and its waveform, but not among the copies that plays name.
"""

from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace as amended

from monitor.recognition.fingerprint.learned import WORD_BITS, WORDS, Learned
from monitor.recognition.fingerprint.sparse_words import sparse_description
from store.index import Index, Writer, manifest, sparse
from store.index.records import IndexEntry, Origin, Reference

_BATCH = 20_000
_WORDS = 50_000  # Titles and names are made of so many, a few of them common and most of them rare.


def simulate(data: Path, hours: float) -> None:
    """Add simulated references to the sparse index, until the catalogue has this many hours."""
    with Index(data).writer() as writer:
        pool = [writer.snapshot.entry(number) for number in writer.snapshot.search("distractor-")]
        pool = [entry for entry in pool if entry.holder is None]
        lacking_s = hours * 3600 - writer.snapshot.duration_s
        count = round(lacking_s / np.mean([entry.reference.duration_s for entry in pool]))
        rng = np.random.default_rng(writer.snapshot.next_number)
        words = ["".join(rng.choice([*"aabcdeeefghiilmnooprsstuy"], rng.integers(2, 10))) for _ in range(_WORDS)]
        for first in range(0, count, _BATCH):
            _add(writer, [pool[each % len(pool)] for each in range(first, min(count, first + _BATCH))], words, rng)
        writer.merge(lacking_s)


def _add(writer: Writer, originals: list[IndexEntry], words: list[str], rng: np.random.Generator) -> None:
    snapshot, described, entries = writer.snapshot, [], []
    flips = (1 << rng.integers(WORD_BITS, size=(len(originals), WORDS))).astype(np.uint16)
    chosen = (len(words) ** rng.random((len(originals), 8))).astype(int).tolist()
    for at, original in enumerate(originals):
        number, duration_s = snapshot.next_number + at, original.reference.duration_s
        own = snapshot.codes(original.number)[Learned.name].view(np.uint16)
        codes = np.where(own, own ^ flips[at], own).view(np.uint64)
        described.append(sparse.SparselyDescribed(number, duration_s, sparse_description(codes)))
        text = [words[each - 1] for each in chosen[at]]
        names = {"title": text[:3], "artist": text[3:5], "album": text[5:7], "label": text[7:]}
        metadata = {name: " ".join(value) for name, value in names.items()} | {"isrc": f"ZZSIM{number:07}"}
        reference = Reference(f"simulated/{number:07}", "music", duration_s, metadata)
        digest = rng.bytes(32).hex()
        origin = Origin(f"/music/{text[3]}/{number:07}.flac", digest, digest, f"{digest[:20]}.flac", metadata)
        entries.append(IndexEntry(number, reference, origin, holder=original.number))
    parts = *snapshot.manifest.parts, sparse.write_new(writer.segments_folder, described)
    state = amended(snapshot.manifest, parts=parts, next_number=snapshot.next_number + len(entries))
    with writer.publishing(state, [entry.reference.id for entry in entries]) as transaction:
        for entry in entries:
            transaction.put(manifest.ENTRY + manifest.packed(entry.number), msgspec.json.encode(entry))
            transaction.put(manifest.ID + entry.reference.id.encode(), manifest.listing(entry.number, entry.reference))
