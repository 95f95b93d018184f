"""What can be wrong with audio that a user brings."""

from store.errors import AirtallyError


class AudioError(AirtallyError):
    """The input cannot be read as audio."""


class CutOffError(AudioError):
    """The file ends before its audio does. What came before the cut was sound."""
