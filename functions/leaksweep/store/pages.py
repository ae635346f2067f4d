"""Turns an intent's members into pages of text that fit one transaction, and back."""

import base64
import json
import zlib
from collections.abc import Sequence

from leaksweep.domain.basics import codec
from leaksweep.domain.record.intent import Member

PREFIX = "members#"  # Of the sort key of each page.
PAGE = 320  # Members in each item, which is then about 40 KB.
# DynamoDB takes 400 KB in an item, and 4 MB in a transaction that also holds the alerts.
_MOST_IN_ONE, _MOST_IN_ALL = 300_000, 3_000_000


def key(number: int) -> str:
    return f"{PREFIX}{number:03}"


def write(members: Sequence[Member]) -> list[str]:
    """Return JSON lists. If long names or notes would make them too large, pack them."""
    parts = [members[start : start + PAGE] for start in range(0, len(members), PAGE)]
    pages = [codec.dumps(part) for part in parts]
    sizes = [len(page) for page in pages]
    if sum(sizes) <= _MOST_IN_ALL and max(sizes, default=0) <= _MOST_IN_ONE:
        return pages
    return [_pack(part, page) for part, page in zip(parts, pages, strict=True)]


def _pack(members: Sequence[Member], page: str) -> str:
    """The ids stay readable, so that a search of the table still finds them."""
    deflated = base64.b64encode(zlib.compress(page.encode())).decode()
    return codec.dumps({"ids": [{"id": member.id} for member in members], "deflated": deflated})


def unpack(page: str) -> str:
    """Return a page's JSON list. Raise ValueError if it is packed and corrupt."""
    if not page.startswith("{"):
        return page
    try:
        return zlib.decompress(base64.b64decode(json.loads(page)["deflated"])).decode()
    except (KeyError, TypeError, zlib.error) as error:
        raise ValueError(f"a packed page of members is corrupt: {error}") from None
