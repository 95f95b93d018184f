"""The errors that a caller may want to tell apart."""

from store.errors import AirtallyError


class UnknownReferenceError(AirtallyError):
    """No reference has the id."""


class IdTakenError(AirtallyError):
    """Other audio has the id."""
