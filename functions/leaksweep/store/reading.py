"""Reads one page of a scan, or what is under one key."""

from collections.abc import Iterator
from typing import Any

from pynamodb.expressions.condition import Condition

from leaksweep.domain.basics.errors import BadInput
from leaksweep.store.table import M, readable, translated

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
    start: Any = {"pk": {"S": pk}, "sk": {"S": sk}} if pk and sk else None
    with translated():
        page = model._get_connection().scan(
            filter_condition=wanted,
            limit=limit,
            exclusive_start_key=start,
            consistent_read=consistent or None,
        )
    last = page.get("LastEvaluatedKey")
    after = cursor_after(last["pk"]["S"], last["sk"]["S"]) if last else None
    return list(readable(page["Items"], model)), after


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
    start = None
    while limit != 0:
        with translated():
            page = model._get_connection().query(
                key,
                range_key_condition=within,
                index_name=index,
                consistent_read=not (index or may_lag),
                scan_index_forward=False if backwards else None,
                exclusive_start_key=start,
                limit=limit,
            )
        yield from readable(page["Items"], model)
        if not (start := page.get("LastEvaluatedKey")):
            return
        limit = limit and limit - len(page["Items"])
