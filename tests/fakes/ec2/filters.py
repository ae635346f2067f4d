"""Filters and id lists, with their wildcards and limits."""

import re
from functools import cache

from tests.fakes.errors import Misuse, aws_error

MAX_VALUES = 200
MAX_IDS = 1000
_WILDCARDS = {"*": ".*", "?": ".?"}


def check_ids(ids, limit=MAX_IDS):
    if not ids:
        raise Misuse("botocore drops an empty id list, and AWS then acts on no list at all")
    if len(ids) > limit:
        raise aws_error("InvalidParameterValue", f"{len(ids)} ids were given; the limit is {limit}")


def predicate(filters, fields, tags_of=None, wildcards=True):
    """Return a test of one row. `fields` maps each filter name to its value(s) in a row."""
    if any(not one.get("Values") for one in filters):
        raise Misuse(f"a filter has no values: {filters}")
    if sum(len(one["Values"]) for one in filters) > MAX_VALUES:
        raise aws_error("FilterLimitExceeded", f"The maximum number of values is {MAX_VALUES}")
    tests = [
        (_getter(one["Name"], fields, tags_of), _matcher(one["Values"], wildcards))
        for one in filters
    ]
    return lambda row: all(any(map(matches, values(row))) for values, matches in tests)


def _getter(name, fields, tags_of):
    if name in fields:
        return lambda row: _listed(fields[name](row))
    if tags_of and name == "tag-key":
        return tags_of
    if tags_of and name.startswith("tag:"):
        return lambda row: [value for key, value in tags_of(row).items() if key == name[4:]]
    raise Misuse(f"the filter {name!r} is invalid here, or the fakes do not model it")


def _listed(value):
    return [value] if isinstance(value, str) else value or []


def _matcher(values, wildcards):
    if wildcards and re.search(r"[*?\\]", "".join(values)):
        return _pattern(tuple(values)).fullmatch
    return frozenset(values).__contains__


@cache
def _pattern(values):
    def translate(value):
        parts = re.findall(r"\\.|.", value, re.DOTALL)
        return "".join(_WILDCARDS.get(part) or re.escape(part[-1]) for part in parts)

    return re.compile("|".join(map(translate, values)), re.DOTALL)
