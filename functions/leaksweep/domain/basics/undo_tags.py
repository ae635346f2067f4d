"""The tags of a kept snapshot. They say all that `restore` needs, so it never reads the table."""

import base64
import json
import zlib
from collections.abc import Mapping
from contextlib import suppress
from itertools import count, takewhile
from typing import Any, TypedDict

from leaksweep.domain.basics.options import AdoptOptions
from leaksweep.domain.basics.text import seconds, timestamp

UNDO_TAG = "leaksweep-undo"  # The intent's id.
UNTIL_TAG = "leaksweep-until"  # It is never deleted before this time.
CLUSTER_TAG = "leaksweep-cluster"  # The intent's name.
SOURCE_TAG = "leaksweep-source"  # The instance, or the detached volume, that it was taken of.
_RECIPE_TAG = "leaksweep-recipe-{}"
_LONGEST, _MOST = 256, 44  # EC2 allows 50 tags. Two stay free, so that a keep tag fits.


class Recipe(TypedDict):
    """How to make it again. Fields in capitals are as EC2 describes them."""

    options: AdoptOptions  # The intent's, with durations as text.
    delete: list[str]
    instance: dict[str, Any]  # Empty for a detached volume. cloud/kinds/snapshot.py has the fields.
    disks: dict[str, dict[str, Any]]  # By volume id, with those that outlive the instance.
    tags: dict[str, dict[str, str]]  # By id. What had too many to fit is left out.


def write(intent_id: str, name: str, source: str, until: float, recipe: Recipe) -> dict[str, str]:
    tags = dict(recipe["tags"])
    while len(text := _packed({**recipe, "tags": tags})) > _LONGEST * _MOST and tags:
        del tags[max(tags, key=lambda each: len(str(tags[each])))]
    parts = (text[start : start + _LONGEST] for start in range(0, len(text), _LONGEST))
    plain = {UNDO_TAG: intent_id, UNTIL_TAG: timestamp(until), CLUSTER_TAG: name}
    return plain | {SOURCE_TAG: source} | {_RECIPE_TAG.format(n): p for n, p in enumerate(parts)}


def _packed(recipe: Recipe) -> str:
    return base64.b64encode(zlib.compress(json.dumps(recipe).encode())).decode()


def recipe_of(tags: Mapping[str, str]) -> Recipe | None:
    """Return None if somebody has changed or removed the tags that hold it."""
    text = "".join(
        tags[key] for key in takewhile(tags.__contains__, map(_RECIPE_TAG.format, count()))
    )
    with suppress(ValueError, zlib.error):
        recipe: Recipe = json.loads(zlib.decompress(base64.b64decode(text)))
        return recipe
    return None


def until_of(tags: Mapping[str, str]) -> float | None:
    with suppress(ValueError):
        return seconds(tags.get(UNTIL_TAG, ""))
    return None
