"""How large a reply may be. Lambda fails one of 6 MB."""

import json
from typing import Any

PAGE_BYTES = 2_000_000  # For one of several pages.
WHOLE_BYTES = 4_000_000  # An intent up to this size is sent with all of its members.


def size_of(value: Any) -> int:
    """Lambda counts the body as a string in JSON, with its quotes and backslashes escaped."""
    text = json.dumps(value, separators=(",", ":"))
    return len(text) + text.count('"') + text.count("\\") + 1
