"""The errors that a user can cause. The command line prints them as one line, without a traceback."""


class AirtallyError(Exception):
    """Something failed for a reason that the message names, together with the thing that it concerns."""


class UsageError(AirtallyError):
    """The command line or the config is wrong."""
