"""Turns records into JSON and back. A field at its default is left out, so defaults are format."""

import json
from typing import Annotated, Any, TypeVar

import msgspec

T = TypeVar("T")

# A time, a duration or an amount. Whole ones stay whole, so a record reads back as the same text.
_SANE = msgspec.Meta(gt=-(10**11), lt=10**11)
Number = Annotated[int, _SANE] | Annotated[float, _SANE]


class Storable(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Anything that is stored. An unknown field is an error, since a write would lose it."""


def dumps(value: Any) -> str:
    """The text is ASCII, so its length is its size in the table."""
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"), allow_nan=False)


def loads(kind: type[T], text: str) -> T:
    """Raise ValueError, naming the field, unless `text` is a valid `kind`."""
    return msgspec.convert(json.loads(text), kind)
