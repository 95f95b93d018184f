"""Choosing a catalogue's methods, their models, and its decision model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from monitor.recognition.fingerprint import registry
from monitor.recognition.fingerprint.method import Method
from monitor.recognition.fingerprint.model_file import DECISION, ModelFile
from store.errors import AirtallyError, UsageError
from store.index.records import Scheme

Models = Mapping[str, bytes]
"""The content of model files, by method."""


def split_models(model_files: Sequence[Path]) -> tuple[list[Path], bytes | None]:
    """The files that hold the models of methods, and the content of the decision model, if one is among them."""
    of_methods, decision_model = [], None
    for path in model_files:
        try:
            content = ModelFile.read_content(path)
            file = ModelFile.from_bytes(content)
            if file.method != DECISION:
                of_methods.append(path)
                continue
            from monitor.recognition.decision.model import DecisionModel  # It brings numba with it.

            DecisionModel.load(content)
        except AirtallyError as error:
            raise AirtallyError(f"{path}: {error}") from error
        if decision_model is not None:
            raise UsageError(f"{path} is a second decision model, and a catalogue has only one")
        decision_model = content
    return of_methods, decision_model


def choose_models(methods: Sequence[str], model_files: Sequence[Path]) -> Models:
    """The user's models, and this release's for the rest. With no methods and no files, the default methods'."""
    own: dict[str, bytes] = {}
    for path in model_files:
        name, content = registry.read_model(path)
        if name in own or (methods and name not in methods):
            cause = "which has a model already" if name in own else "which is not among the methods"
            raise UsageError(f"{path} is a model of {name}, {cause}")
        own[name] = content
    return {name: own.get(name) or registry.shipped_model(name) for name in methods or own or registry.DEFAULT_METHODS}


def renewed_models(stored: Mapping[str, Scheme], methods: Sequence[str], model_files: Sequence[Path]) -> Models:
    """The models for reindexing. Unless methods are named, the catalogue keeps its methods and the user's models."""
    if methods:
        return choose_models(methods, model_files)
    kept = {name: registry.shipped_model(name) if scheme.shipped else scheme.model for name, scheme in stored.items()}
    return {**kept, **(choose_models((), model_files) if model_files else {})}


def load_methods(models: Models) -> list[Method]:
    return [registry.load_method(name, model) for name, model in models.items()]


def schemes_of(models: Models) -> dict[str, Scheme]:
    return {
        name: Scheme(model, registry.METHODS[name].layout, shipped=model == registry.shipped_model(name))
        for name, model in models.items()
    }
