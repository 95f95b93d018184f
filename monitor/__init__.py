"""The monitor: everything but storage. The names here are the Python API, and each is imported at its first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor.api import Fingerprinter, Listener
    from monitor.catalogue import Catalogue
    from store.errors import AirtallyError

__all__ = ["AirtallyError", "Catalogue", "Fingerprinter", "Listener"]

_MODULES = {
    "AirtallyError": "store.errors",
    "Catalogue": "monitor.catalogue",
    "Fingerprinter": "monitor.api",
    "Listener": "monitor.api",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
