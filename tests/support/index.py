"""Made-up references for the index, and a plain view of what an index holds."""

import numpy as np

from store.index import Addition, manifest
from store.index.records import Description, Fingerprints, Layout, Origin, Reference, Scheme, SparseDescription
from store.index.segments import Described

SCHEMES = {"wide": Scheme(b"a model", Layout(64, True)), "narrow": Scheme(b"", Layout(16, False))}

ONE_SCHEME = {"wide": SCHEMES["wide"]}
"""Only a catalogue of one method has a sparse index."""


def addition(reference_id, seed=0, frames=None):
    random = np.random.default_rng([seed, *reference_id.encode()])
    frames = frames or int(random.integers(1, 30))
    descriptions = {}
    for columns, (method, scheme) in zip((2, 1), SCHEMES.items(), strict=True):
        postings = int(random.integers(0, 2 * frames + 1))
        descriptions[method] = Description(
            random.integers(0, 1 << 64, (frames, columns), np.uint64),
            random.integers(0, scheme.layout.key_count, postings, np.uint32),
            random.integers(0, frames, postings, np.uint32),
        )
    reference = Reference(reference_id, "music", frames / 10, {"title": f"take {seed}"})
    return Addition(reference, Origin("", "", "", ""), Fingerprints(descriptions, random.bytes(7 * frames)))


def sparse_description(codes):
    """Made up from the codes alone, with keys that crowd a few buckets."""
    rows = np.flatnonzero(codes[:, 0] % 3).astype(np.uint32)
    keys = (codes[rows, 0] >> 32).astype(np.uint32) & 0xF000F00F
    return SparseDescription(len(codes), keys, codes[rows, 1] >> 16, rows)


def move(writer, numbers, additions):
    """Move recordings to the other index. `additions` has what each was made of, under its number."""
    sparse = {number for number in numbers if writer.snapshot.entry(number).codes_digest}
    if sparse:
        writer.make_deep({number: additions[number].fingerprints.descriptions for number in sparse})
    if deep := set(numbers) - sparse:
        writer.make_sparse({number: sparse_description(writer.snapshot.codes(number)["wide"]) for number in deep})


def _sparse_recordings(snapshot):
    """The number and the codes of each, after a check of its postings."""
    for segment in snapshot.sparse_segments:
        buckets = np.repeat(np.arange(len(segment.bucket_starts) - 1), np.diff(segment.bucket_starts))
        keys = buckets << 32 - segment.bucket_bits | (segment.carried >> 48).astype(int)
        assert (np.diff(keys) >= 0).all()
        for position in np.flatnonzero(segment.alive):
            start, end = segment.reference_starts[position : position + 2]
            own = np.flatnonzero((start <= segment.rows) & (segment.rows < end))
            own = own[np.argsort(segment.rows[own])]
            codes = snapshot.codes(segment.numbers[position])["wide"]
            wanted = sparse_description(codes)
            assert (end - start, keys[own].tolist()) == (wanted.row_count, wanted.keys.tolist())
            assert np.array_equal(segment.carried[own] << 16 >> 16, wanted.carried)
            assert np.array_equal(segment.rows[own] - start, wanted.rows)
            yield segment.numbers[position], {"wide": (codes.tolist(), "sparse")}


def _plain(codes, keys, frames):
    return codes.tolist(), sorted(zip(keys.tolist(), frames.tolist(), strict=True))


def expected(additions, methods=SCHEMES):
    """What `contents` gives for an index of these."""
    return {
        new.reference.id: (
            new.reference,
            new.fingerprints.waveform,
            {m: _plain(d.codes, d.keys, d.frames) for m, d in new.fingerprints.descriptions.items() if m in methods},
        )
        for new in additions
    }


def stored_waveforms(index, prefix=manifest.WAVEFORM):
    """How many the main file holds, whether in use or not."""
    with index.writer() as writer, writer.handle.environment.begin() as transaction:
        return sum(key.startswith(prefix) for key in transaction.cursor().iternext(values=False))


def rebuild(index, seed):
    """Describe every recording anew, as `addition` does with this seed."""
    with index.rebuild(SCHEMES) as building:
        new = {entry.number: addition(entry.reference.id, seed) for entry in building.missing(index.snapshot())}
        if new:
            building.add([Described(n, each.reference.duration_s, each.fingerprints) for n, each in new.items()])
        with index.writer() as writer:
            assert building.publish(writer)


def deep_recordings(snapshot):
    for segment in snapshot.segments:
        for position in np.flatnonzero(segment.alive):
            descriptions = {}
            for method, postings in segment.postings.items():
                keys = np.repeat(np.arange(len(postings.bucket_starts) - 1), np.diff(postings.bucket_starts))
                assert (np.diff(keys << 32 | postings.frames) >= 0).all()
                carried = postings.frames if snapshot.schemes[method].layout.carries_codes else []
                assert np.array_equal(postings.carried, postings.codes[carried])
                start, end = postings.reference_starts[position : position + 2]
                own = (start <= postings.frames) & (postings.frames < end)
                descriptions[method] = _plain(postings.codes[start:end], keys[own], postings.frames[own] - start)
            yield segment.numbers[position], descriptions


def contents(snapshot):
    """Each living reference with its waveform, codes and postings, read back from the inverted index."""
    found = {}
    for number, descriptions in (*deep_recordings(snapshot), *_sparse_recordings(snapshot)):
        reference = snapshot.reference(number)
        assert reference.id not in found
        found[reference.id] = reference, bytes(snapshot.waveform(number)), descriptions
        for copy, name in snapshot.copies(number).items():
            entry = snapshot.entry(copy)
            assert (entry.holder, entry.reference.id, entry.reference.kind) == (number, name, reference.kind)
            found[name] = entry.reference, *found[reference.id][1:]
    assert len(found) == len(snapshot)
    assert sorted(found) == sorted(entry.reference.id for entry in snapshot.entries())
    return found
