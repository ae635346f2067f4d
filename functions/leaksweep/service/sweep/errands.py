"""What a sweep asks the worker for, so that no sweep waits for it or loads its code."""

from leaksweep.cloud.calls import explain
from leaksweep.cloud.queues import Digest, Index, Work
from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.record.control import Control
from leaksweep.service.basics.context import Services, log

WEEK = 7 * DAY
_FIRST_MONDAY = 4 * DAY  # 1970-01-05


def digest_covers_from(control: Control) -> float:
    """A new stack has nothing to tell, so its first digest waits for a Monday."""
    return control.digest_at or control.first_sweep


def digest_is_due(services: Services, control: Control) -> bool:
    """One is due each Monday at 00:00 UTC, if there is more than a day to tell of."""
    now = services.clock.now()
    monday = now - (now - _FIRST_MONDAY) % WEEK
    return services.settings.digest == "weekly" and digest_covers_from(control) + DAY <= monday


def ask_for_digest(services: Services, control: Control) -> int:
    return _ask(services, Digest()) if digest_is_due(services, control) else 0


def ask_for_indexing(services: Services, control: Control) -> int:
    return _ask(services, Index(hops=0)) if control.index_asked_at == control.last_sweep else 0


def _ask(services: Services, errand: Work) -> int:
    """Return the number of faults."""
    try:
        services.queues.send(errand)
    except Exception as error:
        log.error("a later sweep asks again for %s: %s", errand, explain(error))
        return 1
    return 0
