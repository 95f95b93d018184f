"""The references that are listened for: adding, describing, finding and removing them."""

from monitor.catalogue.catalogue import Catalogue, CataloguePage
from monitor.catalogue.errors import IdTakenError, UnknownReferenceError
from monitor.catalogue.records import Added, Source

__all__ = ["Added", "Catalogue", "CataloguePage", "IdTakenError", "Source", "UnknownReferenceError"]
