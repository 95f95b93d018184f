"""The errors that a user can cause. The command line prints them as one line, without a traceback."""


class AirtallyError(Exception):
    """Something failed for a reason that the message names, together with the thing that it concerns."""


class UsageError(AirtallyError):
    """The command line or the config is wrong."""


class StorageError(AirtallyError):
    """The data folder cannot be read or written. Nothing is wrong with what was asked."""


class DiskFullError(StorageError):
    """The disk has no room. The same write can succeed once it has."""
