"""Logs go to standard error: readable on a terminal, and JSON lines elsewhere."""

import contextlib
import logging
import math
import sys
import time

import structlog
from structlog.typing import EventDict, Processor

from store.redaction import redact

_COMPLAINT_S = 600.0


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):  # A log on a full disk must not stop the monitoring.
            sys.stderr.write(self.format(record) + "\n")


def _redact(_logger: object, _method: str, entry: EventDict) -> EventDict:
    return {key: value if isinstance(value, int | float | None) else redact(str(value)) for key, value in entry.items()}


def configure_logging(level: str = "info") -> None:
    """Route structlog, the libraries' logs and warnings through one redacting handler. Call it once a process."""
    stamps: list[Processor] = [structlog.stdlib.add_log_level, structlog.processors.TimeStamper(fmt="iso")]
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(sort_keys=False, exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(ensure_ascii=False)
    )
    handler = _Handler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=stamps,
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                _redact,
                renderer,
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)  # Libraries speak up only in trouble.
    logging.captureWarnings(True)
    own = logging.getLogger("airtally")
    own.setLevel(level.upper())
    structlog.configure(
        processors=[*stamps, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=lambda *_: own,
        wrapper_class=structlog.stdlib.BoundLogger,
    )


class Throttle:
    """Lets each recurring complaint through once in ten minutes."""

    def __init__(self) -> None:
        self._said_at: dict[str, float] = {}

    def allows(self, complaint: str = "") -> bool:
        if time.monotonic() - self._said_at.get(complaint, -math.inf) <= _COMPLAINT_S:
            return False
        self._said_at[complaint] = time.monotonic()
        return True

    def reset(self) -> None:
        """Let the next complaint through at once, because the last trouble is over."""
        self._said_at.clear()
