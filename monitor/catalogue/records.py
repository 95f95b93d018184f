"""What goes into the catalogue, and what comes of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from monitor.base.samples import Samples
from store.index.records import IndexEntry, Kind, Reference

Change = Literal["added", "replaced", "updated", "unchanged"]


@dataclass(frozen=True, slots=True)
class Source:
    """A recording to add, with what the user says of it."""

    audio: Path | Samples
    name: str
    """What messages call it."""
    id: str
    kind: Kind | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
    """Overrides the tags."""
    encoding: str | None = None
    """That of old tags which are not in UTF-8. By default it is guessed."""

    @property
    def given(self) -> list[str]:
        """The names of the fields for which the user gave a value."""
        return [*(name for name, value in self.metadata.items() if value.strip()), *(["kind"] if self.kind else [])]


@dataclass(frozen=True, slots=True)
class Filing:
    """What one addition or edit did to one id."""

    before: IndexEntry | None
    reference: Reference
    audio_digest: str
    given: Collection[str]
    """The fields that the user gave, `kind` among them, whether or not their values are new."""


@dataclass(frozen=True, slots=True)
class Added:
    reference: Reference
    change: Change
    notes: tuple[str, ...] = ()
    """Warnings, such as that it duplicates another reference."""
    guessed_encoding: str | None = None
    """What its tags were read as, if they are not in UTF-8 and the user named no encoding."""
    amended_plays: int = 0
    """How many past plays took on its kind or its metadata."""
    filing: Filing | None = field(default=None, compare=False, repr=False)

    @property
    def previous(self) -> Reference | None:
        """What the catalogue held under its id before, if anything."""
        return self.filing.before.reference if self.filing and self.filing.before else None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes, and one on a guessed encoding."""
        guess = f"has old tags, which were read as {self.guessed_encoding}: if they look wrong, give their encoding"
        return (*self.notes, guess) if self.guessed_encoding else self.notes
