"""Keeps a fault in the bookkeeping for reports from holding up a renewal, a stop or a teardown."""

from collections.abc import Sequence

from leaksweep.cloud.clock import Clock
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.record.history import Entry
from leaksweep.domain.record.intent import Record
from leaksweep.domain.report import tracking
from leaksweep.service.basics.context import log


def follow(
    clock: Clock, settings: Settings, record: Record, entries: Sequence[Entry], has_members: bool
) -> tracking.News:
    """If it fails, the leak is dropped. A report then shows what was left open as unknown."""
    try:
        return tracking.follow(record, entries, has_members, clock.now(), settings)
    except Exception:
        log.exception("reports may lack a leak of %s", record.intent.id)
        record.intent.leak = None
        return tracking.News()
