"""Writes to the terminal. Nothing passed here is read as markup or as an escape sequence."""

import json
import sys
from typing import Any

from leaksweep.domain.text import printable


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)


def warn(message: str) -> None:
    """Write one line on standard error."""
    print(f"leaksweep: {printable(message, 4000)}", file=sys.stderr, flush=True)
