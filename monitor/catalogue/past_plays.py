"""Telling the journal of changes to the catalogue, so that past plays follow their reference's names."""

from collections.abc import Iterable
from datetime import date, datetime, time
from itertools import islice

from monitor.catalogue.records import Filing
from monitor.ledger.renaming import rename_plays
from store.index.records import Reference
from store.journal import Journal
from store.journal.names import Renaming

_BATCH_FILINGS = 500  # Those of one transaction, for which a running daemon has to wait.


def update_past_plays(journal: Journal, filings: Iterable[Filing], since: date | datetime | None, author: str) -> int:
    """Amend the plays that some filings apply to, and say how many. Changed values hold from `since`, or from now."""
    # Most references of a large `add` are new to the journal, and need no transaction.
    remaining, amended = (each for each in filings if each.before or journal.names.knows(each.reference.id)), 0
    while batch := list(islice(remaining, _BATCH_FILINGS)):
        with journal.transaction():
            renamings = [(filing.reference.id, _recorded(journal, filing, since)) for filing in batch]
        amended += sum(rename_plays(journal, id, renaming, author) for id, renaming in renamings if renaming)
    return amended


def _recorded(journal: Journal, filing: Filing, since: date | datetime | None) -> Renaming | None:
    """Enter a filing in the journal. Returns how it renames past plays, unless there can be none."""
    before, reference = filing.before, filing.reference
    if before and before.origin.audio_digest != filing.audio_digest:
        journal.names.vacate(reference.id, before.origin.audio_digest)
        before = None
    if before is None:
        if not journal.names.knows(reference.id):
            return None
        journal.names.occupy(reference, filing.audio_digest)
    renaming = _renaming(before.reference if before else reference, filing, since)
    if since or before is None or before.reference != reference:
        journal.names.add_renaming(reference.id, renaming)
    return renaming


def _renaming(old: Reference, filing: Filing, since: date | datetime | None) -> Renaming:
    new = filing.reference
    changed = {name for name in old.metadata | new.metadata if old.metadata.get(name) != new.metadata.get(name)}
    # Music is the default, and a spot that is added again without its sheet must not turn its past plays into music.
    kind_is_known = new.kind == "spot" or new.kind != old.kind or "kind" in filing.given
    return Renaming(
        kind=new.kind if kind_is_known else None,
        metadata=new.metadata,
        earlier={name: old.metadata.get(name) for name in sorted({*changed, *filing.given} - {"kind"})},
        since=since if since is None or isinstance(since, datetime) else datetime.combine(since, time()),
    )
