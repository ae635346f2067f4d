"""Client tokens for attached calls, so that a repeat of a failed call does not launch twice."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from leaksweep.client import inputs
from leaksweep.tagger.tags import Params


class Tokens:
    """A failed call may still have launched instances, so its repeat gets the same token."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._of_failed: dict[str, list[str]] = defaultdict(list)

    def lend(self, region: str, model: Any, params: Params) -> Callable[[], None]:
        """Put a token in `params` if they lack one. Return what to call if the call fails."""
        holder = params.get("SpotFleetRequestConfig", params)
        takes_token = holder is not params or "ClientToken" in model.input_shape.members
        if not takes_token or "ClientToken" in holder:
            return lambda: None
        request = json.dumps([region, model.name, params], sort_keys=True, default=repr)
        with self._lock:
            spare = self._of_failed[request]
            holder["ClientToken"] = spare.pop() if spare else inputs.new_token()
        return partial(spare.append, holder["ClientToken"])
