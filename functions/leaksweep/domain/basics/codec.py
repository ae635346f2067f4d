"""Turns records into JSON and back, checking types and keeping fields it does not know.

A field at its default is left out, so the defaults are part of the stored format.
"""

import json
from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

Reader = Callable[[Any], Any]


@dataclass(slots=True, kw_only=True)
class Storable:
    """Anything that is stored. `unknown` carries what a later release wrote."""

    unknown: dict[str, Any] = field(default_factory=dict, repr=False)


R = TypeVar("R", bound=Storable)
T = TypeVar("T")


def stored_as(key: str, default: Any = MISSING) -> Any:
    """Declare a field whose key in the stored JSON differs from its name in the code."""
    return field(default=default, metadata={"key": key})


def _once(build: Callable[[type[Storable]], T]) -> Callable[[type[Storable]], T]:
    """Cache by class. `cache` alone would ask mypy for records that can be hashed."""
    return cast(Callable[[type[Storable]], T], cache(build))


def dumps(value: Any) -> str:
    return json.dumps(value, default=_fields_of, separators=(",", ":"), allow_nan=False)


def loads(kind: type[R], text: str) -> R:
    """Raise ValueError, naming the field, unless `text` is a valid `kind`."""
    record: R = _record_reader(kind)(json.loads(text))
    return record


def loads_list(kind: type[R], text: str) -> list[R]:
    read = _record_reader(kind)
    return [read(item) for item in _checked(json.loads(text), list)]


def _fields_of(record: Storable) -> dict[str, Any]:
    known = {
        key: value
        for name, key, default in _layout(type(record))
        if (value := getattr(record, name)) != default
    }
    return record.unknown | known


@_once
def _layout(kind: type[Storable]) -> list[tuple[str, str, Any]]:
    """Return each field's name, its key in the stored JSON, and its default."""
    return [
        (
            f.name,
            f.metadata.get("key", f.name),
            f.default if f.default_factory is MISSING else f.default_factory(),
        )
        for f in fields(kind)
        if f.name != "unknown"
    ]


def _checked(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds or (type(value) is float and not abs(value) < 1e11):
        raise ValueError(f"expected {kinds[0].__name__}, found {value!r:.40}")
    return value


def _one_of(value: Any, choices: tuple[Any, ...]) -> Any:
    if value not in choices:
        raise ValueError(f"unknown value {value!r:.40}")
    return value


def _reader(hint: Any) -> Reader:
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        return lambda value: _one_of(value, args)
    if origin in (Union, UnionType):
        (inner,) = (_reader(arg) for arg in args if arg is not NoneType)
        return lambda value: None if value is None else inner(value)
    if origin is list:
        item = _reader(args[0])
        return lambda value: [item(each) for each in _checked(value, list)]
    if origin is dict:
        item = _reader(args[1])
        return lambda value: {key: item(each) for key, each in _checked(value, dict).items()}
    if issubclass(hint, Storable):
        return _record_reader(hint)
    kinds = (float, int) if hint is float else (hint,)
    return lambda value: _checked(value, *kinds)


@_once
def _record_reader(kind: type[Storable]) -> Reader:
    hints = get_type_hints(kind)
    readers = {key: (name, _reader(hints[name])) for name, key, _ in _layout(kind)}
    required = {key for _, key, default in _layout(kind) if default is MISSING}

    def read(data: Any) -> Storable:
        known, unknown = {}, {}
        for key, value in _checked(data, dict).items():
            if key not in readers:
                unknown[key] = value
                continue
            name, read_value = readers[key]
            try:
                known[name] = read_value(value)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        if missing := required - data.keys():
            raise ValueError(f"{', '.join(sorted(missing))}: missing")
        return kind(**known, unknown=unknown)

    return read
