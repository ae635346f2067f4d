"""Cuts a list into replies."""

from collections.abc import Iterable
from typing import Any

from leaksweep.domain.basics.reply_size import PAGE_BYTES, size_of


def page(
    name: str, items: Iterable[tuple[Any, str]], bad_records: list[str], cursor: str | None
) -> Any:
    """Take as many items as fit, and at least one. Each comes with the cursor that follows it."""
    taken: list[Any] = []
    room, last = PAGE_BYTES, None
    for item, after in items:
        room -= size_of(item)
        if taken and room < 0:
            cursor = last
            break
        taken.append(item)
        last = after
    return {name: taken, "bad_records": bad_records, "cursor": cursor}
