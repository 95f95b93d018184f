"""The trainers by method, and the record that goes into each model."""

import inspect
import pkgutil
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from monitor.recognition.fingerprint.method import Model
from monitor.recognition.fingerprint.model_file import ModelFile
from store.errors import UsageError

if TYPE_CHECKING:
    from monitor.training.material import Material

TRAINERS = {
    "learned": "monitor.training.learned:train",
    "content": "monitor.training.content:train",
    "ce-edf": "monitor.training.ce_edf:train",
    "boosted": "monitor.training.boosted:train",
    "decision": "monitor.training.decision:train",
}
"""Each takes a `Material` and its own options by keyword, and returns `Trained`."""


@dataclass(frozen=True, slots=True)
class Trained:
    tables: Model
    notes: dict[str, Any]
    """The settings and what was measured on the way, as plain values for the model's record."""


def train(method: str, material: "Material", **options: Any) -> ModelFile:
    """Fit a method. The same material and options give the same model."""
    if method not in TRAINERS:
        raise UsageError(f"{method!r} is not a method that can be trained: choose from {', '.join(TRAINERS)}")
    trainer = pkgutil.resolve_name(TRAINERS[method])
    for option in options.keys() - inspect.signature(trainer).parameters.keys():
        raise UsageError(f"--{option} does not apply to {method}")
    trained: Trained = trainer(material, **options)
    record = {"airtally": version("airtally"), "seed": material.seed}
    for kind, paths in (("audio", material.paths), ("speech", material.speech_paths)):
        seconds = [material.seconds[path] for path in paths if path in material.seconds]
        record[kind] = {"files": len(seconds), "seconds": round(sum(seconds))}
    return ModelFile(method, trained.tables, record | trained.notes)
