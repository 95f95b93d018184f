"""Task groups wrap what their tasks raise, and callers want the error itself."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def ungrouped() -> Iterator[None]:
    try:
        yield
    except BaseExceptionGroup as group:
        raise _first(group) from None


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
