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


@dataclass(frozen=True, slots=True)
class Added:
    reference: Reference
    change: Change
    notes: tuple[str, ...] = ()
    """Warnings, such as that it duplicates another reference."""
