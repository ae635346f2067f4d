"""Turns the handlers' JSON logs into short lines, and keeps only the errors."""

import logging

from leaksweep.domain.basics.text import printable
from leaksweep.handlers import telemetry


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        return printable(f"{self.formatTime(record, '%X')} error: {record.getMessage()}{cause}")


def show_errors() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine())
    handler.setLevel(logging.ERROR)
    logging.getLogger(telemetry.logger.name).handlers = [handler]


def silence() -> None:
    """Work that is cut off by a stop fails, which is no news."""
    logging.getLogger(telemetry.logger.name).handlers = [logging.NullHandler()]
