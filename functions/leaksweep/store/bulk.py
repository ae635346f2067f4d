"""Reads many intents in a few calls, for a sweep."""

from collections.abc import Sequence
from contextlib import suppress

from leaksweep.domain.basics.errors import BadRecord
from leaksweep.store import pages
from leaksweep.store.intents import Stored
from leaksweep.store.table import Table

_FIRST_PAGE = pages.key(0)


def find_many(table: Table, ids: Sequence[str]) -> dict[str, Stored | None]:
    """Return each intent's record, or None if it has none.

    An intent that is large, corrupt or changing is left out, for `Intents.find` to read.
    The members may be of a later revision than their intent, but never of an earlier one. No
    write can follow from such a pair, because each is conditional on the intent's revision.
    """
    items = table.get_many(table.IntentItem, [(each, "intent") for each in ids])
    first_pages = [(item.pk, _FIRST_PAGE) for item in items.values() if item.pages == 1]
    members = table.get_many(table.MembersItem, first_pages)
    found: dict[str, Stored | None] = {each: None for each in ids if (each, "intent") not in items}
    for item in items.values():
        page = members.get((item.pk, _FIRST_PAGE))
        if page or not item.pages:
            with suppress(BadRecord):
                stored = Stored.of(item)
                stored.take_pages([page] if page else [])
                found[item.pk] = stored
    return found
