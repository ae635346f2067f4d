"""The journal: catches in order of time, so that a report reads only its own period."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from leaksweep.domain.basics import codec
from leaksweep.domain.basics.errors import BadRecord
from leaksweep.domain.record.intent import Intent
from leaksweep.domain.record.leak import Catch
from leaksweep.domain.report.tracking import News
from leaksweep.store.models import Item
from leaksweep.store.table import Table, Write, body_of, parsing, readable, translated

_JOURNAL = "journal"
_LEFT = "left"


@dataclass
class Page:
    catches: list[Catch]
    left: list[str]  # Intents that closed with something still billing.
    unreadable: list[str]
    last: str | None  # The key to go on from, if there may be more.


def stage(table: Table, write: Write, intent: Intent, news: News) -> None:
    """Add to the write that changes the intent, so that the two cannot disagree."""
    for catch in news.catches:
        keys = [_key(catch.at, intent.id)]
        if catch.trial and catch.outcome == "wanted_again":  # That is news when it happens, too.
            keys.append(f"{_key(intent.history[-1].at, intent.id)}#wanted")
        for key in keys:
            item = table.Item(_JOURNAL, key)
            write.set(item, body=codec.dumps(catch), expires=math.ceil(catch.forget_at))
    if news.left_at is not None and intent.forget_at:
        item = table.Item(_JOURNAL, f"{_key(news.left_at, intent.id)}#{_LEFT}")
        write.set(item, expires=math.ceil(intent.forget_at))


class Journal:
    def __init__(self, table: Table) -> None:
        self._table = table

    def page(self, since: float, after: str, limit: int) -> Page:
        with translated():
            reply = self._table.Item._get_connection().query(
                _JOURNAL,
                range_key_condition=Item.sk > max(_key(since, ""), after),
                consistent_read=True,
                limit=limit,
            )
        last = reply.get("LastEvaluatedKey")
        page = Page([], [], [], last["sk"]["S"] if last else None)
        _sort(readable(reply["Items"], self._table.Item), page)
        return page


def _sort(items: Iterator[Item], page: Page) -> None:
    for item in items:
        if item.sk.endswith(f"#{_LEFT}"):
            page.left.append(item.sk.split("#")[1])
            continue
        try:
            with parsing(f"{_JOURNAL} {item.sk}"):
                page.catches.append(codec.loads(Catch, body_of(item)))
        except BadRecord as error:
            page.unreadable.append(str(error))


def _key(at: float, intent_id: str) -> str:
    return f"{max(0, at):015.3f}#{intent_id}"
