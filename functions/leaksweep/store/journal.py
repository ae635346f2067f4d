"""The journal: leaks in order of time, so that a report reads only its own period."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from leaksweep.domain.basics import codec
from leaksweep.domain.basics.errors import BadRecord
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.record.history import Entry
from leaksweep.domain.record.intent import Intent, Record
from leaksweep.domain.record.leak import Leak
from leaksweep.domain.report import tracking
from leaksweep.domain.report.tracking import News
from leaksweep.store.models import Item
from leaksweep.store.reading import first_page
from leaksweep.store.table import Table, Write, log

_JOURNAL = "journal"
_LEFT = "left"


@dataclass
class Page:
    leaks: list[Leak]
    left: list[str]  # Intents that closed with something still billing.
    unreadable: list[str]
    last: str | None  # The key to go on from, if there may be more.


class Journal:
    def __init__(self, table: Table, now: Callable[[], float], settings: Settings) -> None:
        self._table, self._now, self._settings = table, now, settings

    def follow(self, record: Record, entries: Sequence[Entry], has_members: bool) -> News:
        """A fault here holds up no renewal, stop or teardown. A report then shows it as unknown."""
        try:
            return tracking.follow(record, entries, has_members, self._now(), self._settings)
        except Exception:
            log.exception("reports may lack a leak of %s", record.intent.id)
            record.intent.leak = None
            return News()

    def stage(self, write: Write, intent: Intent, news: News) -> None:
        """Add to the write that changes the intent, so that the two cannot disagree."""
        for leak in news.leaks:
            keys = [_key(leak.at, intent.id)]
            if leak.trial and leak.outcome == "wanted_again":  # That is news when it happens, too.
                keys.append(f"{_key(intent.history[-1].at, intent.id)}#wanted")
            for key in keys:
                item = self._table.Item(_JOURNAL, key)
                write.set(item, body=codec.dumps(leak), expires=math.ceil(leak.forget_at))
        if news.left_at is not None and intent.ended.forget_at:
            item = self._table.Item(_JOURNAL, f"{_key(news.left_at, intent.id)}#{_LEFT}")
            write.set(item, expires=math.ceil(intent.ended.forget_at))

    def page(self, since: float, after: str, limit: int) -> Page:
        later, model = Item.sk > max(_key(since, ""), after), self._table.Item
        items, last = first_page(
            model, model.query(_JOURNAL, later, consistent_read=True, limit=limit)
        )
        page = Page([], [], [], last.sk if last else None)
        for item in items:
            if item.sk.endswith(f"#{_LEFT}"):
                page.left.append(item.sk.split("#")[1])
                continue
            try:
                page.leaks.append(self._table.load(Leak, item))
            except BadRecord as error:
                page.unreadable.append(str(error))
        return page


def _key(at: float, intent_id: str) -> str:
    return f"{max(0, at):015.3f}#{intent_id}"
