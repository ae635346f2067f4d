"""The weekly digest. A sweep asks for it, and the worker writes it, so no sweep waits for it."""

from leaksweep.domain.record.alert import Alert, Draft, Notifier
from leaksweep.domain.record.control import Control
from leaksweep.domain.report import totals, words
from leaksweep.service.basics.context import STACK, Services
from leaksweep.service.report import reporting
from leaksweep.service.sweep.errands import WEEK, digest_covers_from, digest_is_due


def write(services: Services, deadline: float) -> None:
    """Store the digest in the write that records it as sent, so that only one of many is (P7)."""
    before, now = services.store.control.get(), services.clock.now()
    if not digest_is_due(services, before):
        return
    since = digest_covers_from(before)
    since = since if now - since < 2 * WEEK else now - WEEK
    pages = [reporting.read(services, STACK, since)]
    while pages[-1]["cursor"] and services.clock.now() < deadline:
        pages.append(reporting.page(services, STACK, "7d", pages[-1]["cursor"]))
    if pages[-1]["cursor"]:
        pages[-1]["unreadable"].append(words.OUT_OF_TIME)
    headline, lines = words.digest(totals.assemble(pages))
    draft = Draft("digest", "", "leaksweep report --since 7d", headline=headline)

    def record(control: Control, alerts: list[Alert]) -> None:
        if control.digest_at == before.digest_at:
            control.digest_at = now
            Notifier(control.incidents, alerts, now).notice(draft).reason = "\n".join(lines)

    services.store.control.change(record)
