"""Deciding what a batch of prepared recordings changes in the catalogue, and publishing that."""

from dataclasses import replace
from pathlib import Path
from textwrap import shorten

from monitor.audio import read_tags
from monitor.base.text import TAG_ENCODING
from monitor.catalogue.copies import Copies
from monitor.catalogue.errors import IdTakenError
from monitor.catalogue.metadata import from_tags, reference_for
from monitor.catalogue.preparing import Prepared
from monitor.catalogue.records import Added, Filing
from store.index import Addition, Writer
from store.index.records import IndexEntry
from store.index.writer import check_id


class CatalogueChange:
    """One change to the catalogue, in the making."""

    def __init__(self, writer: Writer, copies: Copies, replace_audio: bool) -> None:
        self._writer = writer
        self._copies = copies
        self._replace_audio = replace_audio
        self._additions: dict[str, Addition] = {}
        self._updates: dict[str, IndexEntry] = {}

    def take(self, prepared: Prepared) -> Added | None:
        """Decide on one recording. None means that it needs the fingerprints which it came without."""
        source, tags = prepared.source, dict(prepared.origin.tags)
        if source.encoding and isinstance(source.audio, Path):  # This also mends the tags of a file that is known.
            tags = from_tags(read_tags(source.audio, source.encoding))
        taken = tags.pop(TAG_ENCODING, None)
        added = self._decide(replace(prepared, origin=replace(prepared.origin, tags=tags)))
        return added and replace(added, guessed_encoding=None if source.encoding else taken)

    def _decide(self, prepared: Prepared) -> Added | None:
        source, origin = prepared.source, prepared.origin
        check_id(source.id)
        earlier = self._additions.get(source.id)
        known = IndexEntry(-1, earlier.reference, earlier.origin) if earlier else self._writer.snapshot.find(source.id)
        known = self._updates.get(source.id, known)
        same_audio = known is not None and known.origin.audio_digest == origin.audio_digest
        stays = known if known and same_audio and (earlier or self._copies.path(known.origin.copy).exists()) else None
        # A duration goes with the fingerprints, and those that stay may have been trimmed by other rules.
        duration_s = (stays.reference if stays else prepared).duration_s
        reference = reference_for(source, origin.tags, duration_s, known, other_audio=not same_audio)
        filing = Filing(known, reference, origin.audio_digest, source.given)
        if known and stays:
            entry = replace(known, reference=reference, origin=replace(origin, copy=known.origin.copy))
            if earlier:
                self._additions[source.id] = replace(earlier, reference=reference, origin=entry.origin)
            elif entry != known:
                self._updates[source.id] = entry
            return Added(reference, "unchanged" if reference == known.reference else "updated", filing=filing)
        if known and not same_audio and not self._replace_audio:
            raise IdTakenError(f"the id {source.id!r} is taken by other audio, from {known.origin.file}")
        if prepared.fingerprints is None:
            return None
        self._updates.pop(source.id, None)
        self._additions[source.id] = Addition(reference, origin, prepared.fingerprints)
        kept = [] if same_audio else [name for name in reference.metadata if name not in {*origin.tags, *source.given}]
        listed = ", ".join(f"{name} {shorten(reference.metadata[name], 60)!r}" for name in kept)
        notes = (f"keeps from the audio that it replaces: {listed}. Edit what no longer holds",) if kept else ()
        return Added(reference, "replaced" if known else "added", notes, filing=filing)

    def publish(self, least_number: int) -> None:
        additions = list(self._additions.values())
        if not additions and not self._updates:
            return
        try:
            self._copies.keep([addition.origin.copy for addition in additions])
            gone = self._writer.change(add=additions, update=list(self._updates.values()), least_number=least_number)
        except BaseException:
            if not self._writer.has_published():
                for addition in additions:
                    self._copies.delete(addition.origin.copy)
            raise
        for entry in gone:
            self._copies.delete(entry.origin.copy)
