"""The methods by name, and the models that come with them."""

import pkgutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from monitor.recognition.fingerprint.method import Method
from monitor.recognition.fingerprint.model_file import ModelFile
from store.errors import AirtallyError, UsageError

_CLASSES = {
    "learned": "monitor.recognition.fingerprint.learned:Learned",
    "edf": "monitor.recognition.fingerprint.edf:Edf",
    "ceps": "monitor.recognition.fingerprint.ceps:Ceps",
    "ce-edf": "monitor.recognition.fingerprint.ce_edf:CeEdf",
    "boosted": "monitor.recognition.fingerprint.boosted:Boosted",
}

DEFAULT_METHODS: tuple[str, ...] = ("learned",)

SHIPPED_MODELS = Path(__file__).parent / "models"


class _Methods(Mapping[str, type[Method]]):
    """Imports a method only when its class is asked for, since each brings numba with it."""

    def __getitem__(self, name: str) -> type[Method]:
        method: type[Method] = pkgutil.resolve_name(_CLASSES[name])
        return method

    def __contains__(self, name: object) -> bool:
        return name in _CLASSES

    def __iter__(self) -> Iterator[str]:
        return iter(_CLASSES)

    def __len__(self) -> int:
        return len(_CLASSES)


METHODS: Mapping[str, type[Method]] = _Methods()


def _require_loaded(name: str) -> None:
    if name not in METHODS:
        raise UsageError(f"there is no method {name!r}: choose from {', '.join(METHODS)}")


def shipped_model(name: str) -> bytes:
    """The content of the model file that comes with a method. It has no tables if the method needs no training."""
    _require_loaded(name)
    path = SHIPPED_MODELS / f"{name}.npz"
    return path.read_bytes() if path.exists() else ModelFile(name, {}, {}).to_bytes()


def load_method(name: str, model: bytes) -> Method:
    """Build a method from the content of its model file."""
    _require_loaded(name)
    file = ModelFile.from_bytes(model)
    if file.method != name:
        raise AirtallyError(f"the model is for the method {file.method}, not for {name}")
    try:
        return METHODS[name](file.tables)
    except KeyError as error:
        raise AirtallyError(f"the model of {name} lacks the table {error}") from error
    except ValueError as error:
        raise AirtallyError(f"the model of {name} is damaged: {error}") from error


def read_model(path: Path) -> tuple[str, bytes]:
    """Check a user's model file, and return the name of its method and its content."""
    try:
        content = ModelFile.read_content(path)
        name = ModelFile.from_bytes(content).method
        load_method(name, content)
    except AirtallyError as error:
        raise AirtallyError(f"{path}: {error}") from error
    return name, content
