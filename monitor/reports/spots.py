"""Which references an order line means, and which are other versions of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from monitor.reports.schedule import OrderLine
from monitor.sheets import column_key
from store.index import Snapshot
from store.index.records import Reference
from store.journal import Journal


@dataclass(frozen=True, slots=True)
class OrderedSpot:
    references: tuple[Reference, ...]
    """Any of these serves the order. There are several where they share an Ad-ID, and none for an unknown spot."""
    versions: frozenset[str]
    """The ids of the other spots of the same advertiser and campaign."""
    number: int | None
    """The catalogue's highest number among `references`, unless they have all left it."""
    doubt: str | None

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(reference.id for reference in self.references)


class Spots:
    """The spots of the catalogue, and those that have left it but have plays in the journal."""

    def __init__(self, snapshot: Snapshot, journal: Journal) -> None:
        self._snapshot = snapshot
        spots = {reference.id: reference for reference in journal.plays.references("spot")}
        spots |= {reference.id: reference for reference in map(snapshot.reference, snapshot.search(kind="spot"))}
        self._spots = spots
        self._by: dict[str, dict[str, list[Reference]]] = defaultdict(lambda: defaultdict(list))
        for spot in spots.values():
            values = {"id": spot.id, "file": spot.id.rpartition("/")[2], **spot.metadata}
            for name in "id", "ad_id", "file", "title", "advertiser":
                if key := column_key(values.get(name, "")):
                    self._by[name][key].append(spot)
        self._found: dict[tuple[tuple[str, ...], str | None], OrderedSpot] = {}

    def of(self, line: OrderLine) -> OrderedSpot:
        key = (line.spot_names, line.advertiser)
        if key not in self._found:
            self._found[key] = self._resolve(*key)
        return self._found[key]

    def _resolve(self, names: tuple[str, ...], advertiser: str | None) -> OrderedSpot:
        references = next((found for name in names if (found := self._named(name, advertiser))), [])
        ad_ids = {column_key(reference.metadata.get("ad_id", "")) or reference.id for reference in references}
        if len(ad_ids) != 1:
            ids = ", ".join(sorted(reference.id for reference in references)[:5])
            doubt = f"{names[0]!r} could be any of {ids}" if references else f"the spot {names[0]!r} is not known"
            return OrderedSpot((), frozenset(), None, doubt)
        entries = [self._snapshot.find(reference.id) for reference in references]
        number = max((entry.number for entry in entries if entry), default=None)
        versions = frozenset(self._versions(references[0])) - {reference.id for reference in references}
        return OrderedSpot(tuple(references), versions, number, None)

    def _named(self, name: str, advertiser: str | None) -> list[Reference]:
        entry = self._snapshot.find(name)
        if exact := entry.reference if entry else self._spots.get(name):
            return [exact]
        found = next(
            (spots for by in ("ad_id", "id", "file", "title") if (spots := self._by[by].get(column_key(name)))), []
        )
        theirs = [spot for spot in found if _key(spot, "advertiser") == column_key(advertiser or "")]
        return theirs if advertiser and theirs else found

    def _versions(self, spot: Reference) -> Iterable[str]:
        campaign = _key(spot, "campaign")
        for other in self._by["advertiser"].get(_key(spot, "advertiser"), []):
            if not campaign or _key(other, "campaign") in ("", campaign):
                yield other.id


def _key(reference: Reference, name: str) -> str:
    return column_key(reference.metadata.get(name, ""))
