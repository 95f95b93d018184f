"""Which references an order line means, whether all that it says of them agrees, and what their other versions are."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from monitor.reports.schedule import OrderedNames
from monitor.reports.wording import length
from monitor.sheets import column_key
from store.index import Snapshot
from store.index.manifest import folded
from store.index.records import Reference
from store.journal import Journal

# A spot that is sold as 30 s may be mastered a little shorter, or have silence at its ends.
_LENGTH_SLACK_S, _LENGTH_SLACK_SHARE = 1.5, 0.1
_ANY_NAME = ("ad_id", "id", "file", "cart", "title")


class Doubt(NamedTuple):
    """Why a verdict is `unknown`."""

    reason: str
    """In words that a customer can read."""
    detail: str = ""
    """What only the operator needs: ids, faults and commands."""


@dataclass(frozen=True, slots=True, eq=False)
class OrderedSpot:
    references: tuple[Reference, ...] = ()
    """Any of these serves the order. There are several where they share an Ad-ID, and none for an unknown spot."""
    ids: frozenset[str] = frozenset()
    versions: frozenset[str] = frozenset()
    """The ids of all the spots of the same advertiser and campaign, with its own."""
    number: int | None = None
    """The catalogue's highest number among `references`, unless they have all left it."""
    doubt: Doubt | None = None
    """Why no airing can be said to serve the line."""


class Spots:
    """The spots of the catalogue, and those that have left it but have plays in the journal."""

    def __init__(self, snapshot: Snapshot, journal: Journal) -> None:
        self._snapshot = snapshot
        editions = list(journal.plays.references("spot"))
        spots = {reference.id: reference for reference in editions}
        spots |= {reference.id: reference for reference in map(snapshot.reference, snapshot.search(kind="spot"))}
        self._spots = spots
        self._by: dict[str, dict[str, list[Reference]]] = defaultdict(lambda: defaultdict(list))
        for spot in spots.values():
            values = {**spot.metadata, "id": spot.id, "file": spot.id.rpartition("/")[2]}
            for name in *_ANY_NAME, "advertiser":
                if key := column_key(values.get(name, "")):
                    self._by[name][key].append(spot)
            codes = {column_key(values.get(name, "")) for name in ("ad_id", "file", "cart")}
            for number in {code.lstrip("0") for code in codes if code.isdigit()} - {""}:
                self._by["number"][number].append(spot)
        for spot in reversed(editions):  # An Ad-ID still names what aired under it, after its id was given another.
            if key := _key(spot, "ad_id"):
                self._by["ad_id"].setdefault(key, [spot])
        self._found: dict[OrderedNames, OrderedSpot] = {}

    def of(self, names: OrderedNames) -> OrderedSpot:
        if names not in self._found:
            self._found[names] = self._resolve(names)
        return self._found[names]

    def _resolve(self, names: OrderedNames) -> OrderedSpot:
        """The spots that fit every known name on the line. A title does not make up for an unknown id or Ad-ID."""
        codes = {name: self._named(name) for name in (names.ad_id, names.reference, names.cart) if name}
        known = {name: spots for name, spots in codes.items() if spots}
        if names.title and (known or not (names.ad_id or names.reference)):
            titled = self._by["title"].get(column_key(names.title), []) if known else self._named(names.title)
            untitled = known and any("title" not in spot.metadata for spot in next(iter(known.values())))
            if titled and not untitled:
                known[names.title] = titled
        if not known:
            return OrderedSpot(doubt=Doubt(f"the spot {names.name!r} is not known"))
        (name, spots), *others = known.items()
        theirs = [spot for spot in spots if _may_be_of(spot, names.advertiser)]
        if not theirs:
            owner = spots[0].metadata["advertiser"]
            return OrderedSpot(doubt=Doubt(f"{name!r} is not a spot of {names.advertiser}", f"it is one of {owner}"))
        client = column_key(names.advertiser or "")
        spots = [spot for spot in theirs if client and _key(spot, "advertiser") == client] or theirs
        for other, fitting in others:
            identities = set(map(_identity, fitting))
            if not (both := [spot for spot in spots if _identity(spot) in identities]):
                return self._spot(spots, Doubt(f"{name!r} and {other!r} are different spots"))
            spots = both
        if names.ad_id and names.ad_id not in known and _key(spots[0], "ad_id"):
            return self._spot(spots, Doubt(f"the Ad-ID of {name!r} is not {names.ad_id!r}"))
        if not (fitting := [spot for spot in spots if _may_last(spot, names.lengths_s)]):
            ordered = length(min(names.lengths_s))
            return self._spot(spots, Doubt(f"{name!r} lasts {length(spots[0].duration_s)}, not {ordered}"))
        if len(set(map(_identity, fitting))) > 1:
            ids = ", ".join(sorted(spot.id for spot in fitting)[:5])
            return OrderedSpot(doubt=Doubt(f"{name!r} could be several spots", ids))
        return self._spot(fitting, None)

    def _spot(self, references: list[Reference], doubt: Doubt | None) -> OrderedSpot:
        ids = frozenset(reference.id for reference in references)
        number = max((entry.number for entry in map(self._snapshot.find, ids) if entry), default=None)
        campaign = _key(references[0], "campaign")
        versions = ids | {
            other.id
            for other in self._by["advertiser"].get(_key(references[0], "advertiser"), [])
            if not campaign or _key(other, "campaign") in ("", campaign)
        }
        return OrderedSpot(tuple(references), ids, versions, number, doubt)

    def _named(self, name: str) -> list[Reference]:
        entry = self._snapshot.find(name)
        if exact := entry.reference if entry else self._spots.get(name):
            return [exact]
        key = column_key(name)
        numbered = self._by["number"].get(key.lstrip("0"), [])  # A spreadsheet drops the zeros before a number.
        return next((spots for by in _ANY_NAME if (spots := self._by[by].get(key))), numbered)


def _key(reference: Reference, name: str) -> str:
    return column_key(reference.metadata.get(name, ""))


def _identity(reference: Reference) -> str:
    """What all the recordings of one spot share."""
    return _key(reference, "ad_id") or reference.id


def _may_be_of(spot: Reference, client: str | None) -> bool:
    """`Acme` and `ACME Inc.` are one client: all the words of one name are in the other."""
    ordered, own = (
        re.findall(r"\w+", folded(name or "").decode()) for name in (client, spot.metadata.get("advertiser"))
    )
    return set(ordered) <= set(own) or set(own) <= set(ordered) or "".join(ordered) == "".join(own)


def _may_last(spot: Reference, lengths_s: tuple[float, ...]) -> bool:
    return not lengths_s or any(
        abs(spot.duration_s - length_s) <= max(_LENGTH_SLACK_S, _LENGTH_SLACK_SHARE * length_s)
        for length_s in lengths_s
    )
