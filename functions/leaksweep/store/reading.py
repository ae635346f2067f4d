"""Reads one page of a scan, or what is under one key."""

from collections.abc import Iterator

from pynamodb.expressions.condition import Condition
from pynamodb.pagination import ResultIterator

from leaksweep.domain.basics.errors import BadInput
from leaksweep.store.table import M, translated

_MAX_CURSOR = 1000
BAD_CURSOR = "the cursor is not one that this route gave"


def scan(
    model: type[M],
    wanted: Condition,
    cursor: str | None,
    limit: int | None = None,
    consistent: bool = False,
) -> tuple[list[M], str | None]:
    sk, _, pk = (cursor or "").partition(" ")
    if cursor and not (sk and pk and len(cursor.encode()) <= _MAX_CURSOR):
        raise BadInput(BAD_CURSOR)
    start = model(pk, sk).serialize() if cursor else None
    found = model.scan(
        wanted, page_size=limit, last_evaluated_key=start, consistent_read=consistent
    )
    items, last = first_page(model, found)
    return items, cursor_after(last.pk, last.sk) if last else None


def first_page(model: type[M], found: ResultIterator[M]) -> tuple[list[M], M | None]:
    """Make one call. Also return the key to go on from, if there may be more."""
    with translated():
        page = next(found.page_iter)
    last = found.page_iter.last_evaluated_key
    return list(map(model.from_raw_data, page["Items"])), model.from_raw_data(
        last
    ) if last else None


def cursor_after(pk: str, sk: str) -> str:
    return f"{sk} {pk}"


def query(
    model: type[M],
    key: str,
    within: Condition | None = None,
    *,
    index: str | None = None,
    limit: int | None = None,
    backwards: bool = False,
    may_lag: bool = False,
) -> Iterator[M]:
    """Yield up to `limit` of the items under a key whose sort key is `within` a range.

    The read is consistent, unless it is an index's or `may_lag`.
    """
    with translated():
        yield from model.query(
            key,
            within,
            index_name=index,
            consistent_read=not (index or may_lag),
            scan_index_forward=False if backwards else None,
            limit=limit,
        )
