"""Wraps the method through which every botocore or aiobotocore client makes its calls.

botocore's events cannot send a call again, and do not reach a client that exists already. The
wrapper is never removed, since another library may have wrapped it in turn.
"""

from __future__ import annotations

import functools
import os
import threading
from types import ModuleType
from typing import Any, Callable, Optional

from . import calls
from .claims import Call, Claim
from .operations import CREATIONS
from .tags import Params

Choose = Callable[[Call], Optional[Claim]]

_OPERATIONS = {name.partition(".")[2] for name in CREATIONS}
_MARK = f"wrapped by {__name__}"
_EDIT = "leaksweep_edit"
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # Or a child could inherit a lock that nobody releases.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def cover(module: ModuleType, choose: Choose) -> None:
    """Have `choose` decide about each call that creates something. `module` defines the clients."""
    is_async = hasattr(module, "AioBaseClient")
    base = module.AioBaseClient if is_async else module.BaseClient
    original = base._make_api_call
    if getattr(original, _MARK, None) is not True:
        wrapper = functools.wraps(original)((_awaiting if is_async else _calling)(original, choose))
        setattr(wrapper, _MARK, True)
        base._make_api_call = wrapper


def _calling(original: Any, choose: Choose) -> Callable[..., Any]:
    def make_api_call(self: Any, operation_name: str, api_params: Params) -> Any:
        steps = _steps(self, operation_name, api_params, choose)
        if steps is None:
            return original(self, operation_name, api_params)
        try:
            request = next(steps)
            while True:
                try:
                    reply = original(self, request.operation, request)
                except Exception as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(reply)
        except StopIteration as done:
            return done.value

    return make_api_call


def _awaiting(original: Any, choose: Choose) -> Callable[..., Any]:
    async def make_api_call(self: Any, operation_name: str, api_params: Params) -> Any:
        steps = _steps(self, operation_name, api_params, choose)
        if steps is None:
            return await original(self, operation_name, api_params)
        try:
            request = next(steps)
            while True:
                try:
                    reply = await original(self, request.operation, request)
                except Exception as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(reply)
        except StopIteration as done:
            return done.value

    return make_api_call


def _steps(client: Any, operation: str, params: Params, choose: Choose) -> calls.Steps | None:
    if operation not in _OPERATIONS or hasattr(params, _EDIT):
        return None
    service = client.meta.service_model
    creation = CREATIONS.get(f"{service.service_name}.{operation}")
    if creation is None:
        return None
    call = Call(client, operation, creation, params, client.meta.region_name)
    claim = choose(call)
    if claim is None:
        return None
    event = f"{service.service_id.hyphenize()}.{operation}"
    with _lock:
        for name, handler in (("provide-client-params", _note), ("before-parameter-build", _edit)):
            full = f"{name}.{event}"
            client.meta.events.register_last(full, handler, unique_id=f"leaksweep.{full}")
    return calls.make(call, claim)


def _note(params: Params, context: Params, **_: Any) -> None:
    """Keep the edit in the call's context, since a handler may replace the parameters."""
    context[_EDIT] = getattr(params, _EDIT, None)


def _edit(params: Params, model: Any, context: Params, **_: Any) -> None:
    if edit := context.pop(_EDIT, None):
        edit(params, model)
