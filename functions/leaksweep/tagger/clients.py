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
from .keeping import SERVICES, Keeper
from .operations import CREATIONS
from .tags import Params

Choose = Callable[[Call], Optional[Claim]]
Keep = Callable[[Any, str], Optional[Keeper]]  # It is given the client and the operation.
_Plan = Callable[[Any, str, Params], Optional[calls.Steps]]

_MARK = f"wrapped by {__name__}"
_ATTEMPT = "leaksweep_attempt"
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # Or a child could inherit a lock that nobody releases.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def cover(module: ModuleType, choose: Choose, keep: Keep) -> None:
    """Have `choose` decide about each call that creates something, and `keep` guard the tag.

    `module` defines the clients.
    """
    is_async = hasattr(module, "AioBaseClient")
    base = module.AioBaseClient if is_async else module.BaseClient
    original = base._make_api_call
    if getattr(original, _MARK, None) is not True:
        plan = functools.partial(_steps, choose, keep)
        wrapper = functools.wraps(original)((_awaiting if is_async else _calling)(original, plan))
        setattr(wrapper, _MARK, True)
        base._make_api_call = wrapper


def _calling(original: Any, plan: _Plan) -> Callable[..., Any]:
    def make_api_call(self: Any, operation_name: str, api_params: Params) -> Any:
        steps = plan(self, operation_name, api_params)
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


def _awaiting(original: Any, plan: _Plan) -> Callable[..., Any]:
    async def make_api_call(self: Any, operation_name: str, api_params: Params) -> Any:
        steps = plan(self, operation_name, api_params)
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


def _steps(
    choose: Choose, keep: Keep, client: Any, operation: str, params: Params
) -> calls.Steps | None:
    if hasattr(params, _ATTEMPT):
        return None
    service = client.meta.service_model.service_name
    steps = None
    if creation := CREATIONS.get(f"{service}.{operation}"):
        call = Call(client, operation, creation, params, client.meta.region_name)
        if claim := choose(call):
            _listen(client, operation)
            steps = calls.make(call, claim)
    keeper = keep(client, operation) if service in SERVICES else None
    return keeper.around(operation, params, steps) if keeper else steps


def _listen(client: Any, operation: str) -> None:
    event = f"{client.meta.service_model.service_id.hyphenize()}.{operation}"
    with _lock:
        for name, handler in (
            ("provide-client-params", _note),
            ("before-parameter-build", _edit),
            ("after-call", _answered),
        ):
            full = f"{name}.{event}"
            client.meta.events.register_last(full, handler, unique_id=f"leaksweep.{full}")


def _note(params: Params, context: Params, **_: Any) -> None:
    """Keep the attempt in the call's context, since a handler may replace the parameters."""
    context[_ATTEMPT] = getattr(params, _ATTEMPT, None)


def _edit(params: Params, model: Any, context: Params, **_: Any) -> None:
    if attempt := context.get(_ATTEMPT):
        attempt.edit(params, model)


def _answered(http_response: Any, context: Params, **_: Any) -> None:
    """An answer that a stub made up has no version of HTTP."""
    if attempt := context.get(_ATTEMPT):
        attempt.real = hasattr(getattr(http_response, "raw", None), "version")
