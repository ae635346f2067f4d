"""Client tokens for attached calls, so that a repeat of a failed call does not launch twice."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from leaksweep.client import inputs
from leaksweep.tagger.claims import Call
from leaksweep.tagger.tags import Params


class Tokens:
    """A failed call may still have launched instances, so its repeat gets the same token."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._of_failed: dict[str, list[str]] = defaultdict(list)
        self._types: dict[str, list[str]] = {}

    def lend(self, call: Call, model: Any, params: Params) -> Callable[[], None]:
        """Put a token in `params` if they lack one. Return what to call if the call fails."""
        holder = params.get("SpotFleetRequestConfig", params)
        takes_token = holder is not params or "ClientToken" in model.input_shape.members
        if not takes_token or "ClientToken" in holder:
            return lambda: None
        with self._lock:
            spare = self._of_failed[_key(call, params)]
            holder["ClientToken"] = spare.pop() if spare else inputs.new_token()
        return partial(spare.append, holder["ClientToken"])

    def remember(self, call: Call, types: list[str]) -> None:
        self._types[_key(call, call.params)] = types

    def recall(self, call: Call) -> list[str] | None:
        return self._types.pop(_key(call, call.params), None)


def _key(call: Call, params: Params) -> str:
    return json.dumps([call.region, call.operation, params], sort_keys=True, default=repr)
