"""What goes into the catalogue, and what comes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from monitor.base.samples import Samples
from store.index.records import Kind, Reference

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


@dataclass(frozen=True, slots=True)
class Added:
    reference: Reference
    change: Change
    notes: tuple[str, ...] = ()
    """Warnings, such as that it duplicates another reference."""
    previous: Reference | None = None
    """What the catalogue held under this id before."""
    guessed_encoding: str | None = None
    """What its tags were read as, if they are not in UTF-8 and the user named no encoding."""

    @property
    def warnings(self) -> tuple[str, ...]:
        """The notes, and one on a guessed encoding."""
        guess = f"has old tags, which were read as {self.guessed_encoding}: if they look wrong, give their encoding"
        return (*self.notes, guess) if self.guessed_encoding else self.notes
