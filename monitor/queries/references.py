"""The catalogue's references, as far as a journal's scope holds them."""

from functools import cached_property
from pathlib import Path

from monitor.catalogue import Catalogue, UnknownReferenceError
from monitor.catalogue.catalogue import CataloguePage
from monitor.queries.editions import listed
from store.index.manifest import folded
from store.index.records import Kind, Reference
from store.journal import Journal
from store.journal.plays import searched_text
from store.journal.scope import standard_only


class References:
    """A scope of advertisers or labels holds theirs. One of streams alone holds those that have played on them."""

    def __init__(self, catalogue: Catalogue, journal: Journal) -> None:
        self._catalogue = catalogue
        self._journal = journal
        self._scope = journal.scope

    def get(self, id: str) -> Reference:
        """One that is outside the scope is as unknown as one that does not exist."""
        reference = self._catalogue.get(id)
        if not self._scope:
            return reference
        if not (self._scope.holds_metadata(reference.metadata) if self._scope.owners else id in self._played):
            raise UnknownReferenceError(f"there is no reference {id!r}")
        return standard_only(reference)

    def copy_path(self, id: str) -> Path:
        return self._catalogue.copy_path(self.get(id).id)

    def count(self) -> int:
        return self.page(limit=0).total if self._scope else len(self._catalogue.index.snapshot())

    def page(
        self, text: str = "", kind: Kind | None = None, after: str | None = None, limit: int = 50
    ) -> CataloguePage:
        """As `Catalogue.page`. Within a scope, `text` is looked for only in what the scope shows."""
        if not self._scope:
            return self._catalogue.page(text, kind, after, limit)
        snapshot, words = self._catalogue.index.snapshot(), folded(text).split()
        if owners := self._scope.owners:
            numbers = snapshot.search(text, kind, values=frozenset[bytes]().union(*owners.values()))
        else:
            numbers = snapshot.search(text, kind, ids=self._played)
        if owners or words:  # The index looks in all of the metadata.
            numbers = [number for number in numbers if self._fits(snapshot.reference(number), words)]
        page = CataloguePage.of(snapshot, numbers, after, limit)
        return CataloguePage([standard_only(reference) for reference in page.references], page.total)

    def _fits(self, reference: Reference, words: list[bytes]) -> bool:
        """Whether the scope holds a reference that the index found, and shows the words that it was found by."""
        shown = standard_only(reference)
        if not self._scope.holds_metadata(shown.metadata):
            return False
        return len(shown.metadata) == len(reference.metadata) or all(word in searched_text(shown) for word in words)

    @cached_property
    def _played(self) -> set[str]:
        numbers = self._journal.streams.numbers()
        streams = listed(numbers[name] for name in self._journal.streams.zones())
        sql = (
            "SELECT id FROM editions WHERE recording = '' "
            f"AND number IN (SELECT edition FROM tallies WHERE stream IN {streams} AND plays > 0)"
        )
        ended = {id for (id,) in self._journal.database.rows(sql)}
        return ended | {play.reference.id for play in self._journal.plays.open()}
