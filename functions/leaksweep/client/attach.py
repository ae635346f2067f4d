"""Covers unchanged boto3 code, through botocore's events."""

import json
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from types import ModuleType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from leaksweep.client import inputs, tagging
from leaksweep.client.errors import InvalidInput, Refused
from leaksweep.client.tagging import Params

if TYPE_CHECKING:
    from leaksweep.client.launch import Launch

_CALL = "leaksweep"  # Our key in botocore's context for one call.


@dataclass
class _Call:
    launch: "Launch"
    # Tokens of identical calls that failed. A failed call may have launched all the same.
    retries: list[str] = field(default_factory=list)
    token: str | None = None


class _Hooks:
    """The handlers on one client or session. They do nothing between launches.

    A client copies its session's handlers when it is made, so they could never all be removed.
    """

    def __init__(self, events: Any, launch: "Launch") -> None:
        self.serve(launch)
        for operation in tagging.OPERATIONS:
            events.register(f"before-parameter-build.{operation}", self._before)
            events.register(f"after-call.{operation}", _answered)
            events.register(f"after-call-error.{operation}", _unanswered)

    def serve(self, launch: "Launch") -> None:
        self.launch = launch
        self._retries: dict[str, list[str]] = defaultdict(list)

    def _before(self, params: Params, model: Any, context: Params, **_: Any) -> None:
        launch = self.launch
        if not launch.active:
            return
        # A client inherits its session's hooks. The first to run must not claim the instances.
        if _CALL in context and context[_CALL].launch is not launch:
            raise _taken(context[_CALL].launch)
        if _CALL in context or tagging.intents_named(params) - {launch.id}:
            return
        if launch.lost:
            raise Refused(str(launch.lost), launch.lost.code, launch.id)
        region = context["client_region"]
        if region not in launch.regions:
            raise InvalidInput(
                f"{model.name} in {region} is outside the regions of {launch.name} "
                f"({', '.join(launch.regions)}), so a leak there could be missed"
            )
        call = context[_CALL] = _Call(launch)
        params.update(tagging.additions(model.name, params, launch.tags))
        holder = params.get("SpotFleetRequestConfig", params)
        takes_token = holder is not params or "ClientToken" in model.input_shape.members
        if takes_token and "ClientToken" not in holder:
            request = json.dumps([region, model.name, params], sort_keys=True, default=repr)
            with _lock:
                call.retries = self._retries[request]
                call.token = call.retries.pop() if call.retries else inputs.new_token()
            holder["ClientToken"] = call.token


_lock = threading.Lock()
_hooks: WeakKeyDictionary[Any, _Hooks] = WeakKeyDictionary()


def attach(launch: "Launch", target: Any) -> None:
    if not launch.active:
        raise InvalidInput(f"the block of {launch.name} is over: attach inside it")
    events = _events_of(target)
    with _lock:
        hooks = _hooks.get(events)
        if hooks is None:
            _hooks[events] = _Hooks(events, launch)
        elif not hooks.launch.active:
            hooks.serve(launch)
        elif hooks.launch is not launch:
            raise _taken(hooks.launch)


def _taken(holder: "Launch") -> InvalidInput:
    return InvalidInput(
        f"this client, or its session, is attached to {holder.name} already: give each launch "
        "that runs at the same time a client of its own, from a session that is not attached"
    )


def launched(reply: Params) -> list[str]:
    """Return the instance ids in the reply to RunInstances or CreateFleet."""
    return [
        each
        for entry in reply.get("Instances", ())
        for each in ([entry["InstanceId"]] if "InstanceId" in entry else entry["InstanceIds"])
    ]


def _answered(parsed: Params, context: Params, **_: Any) -> None:
    if "Error" not in parsed:
        if (call := context.pop(_CALL, None)) and (ids := launched(parsed)):
            call.launch.record(ids)
    elif not parsed["Error"].get("Code", "").startswith("Idempotent"):
        _unanswered(context)


def _unanswered(context: Params, **_: Any) -> None:
    if (call := context.pop(_CALL, None)) and call.token:
        call.retries.append(call.token)


def _events_of(target: Any) -> Any:
    if isinstance(target, ModuleType) and target.__name__ == "boto3":
        if target.DEFAULT_SESSION is None:
            target.setup_default_session()
        target = target.DEFAULT_SESSION
    target = getattr(getattr(target, "meta", None), "client", target)  # A resource.
    if hasattr(target, "get_component"):  # A botocore session.
        return target.get_component("event_emitter")
    events = getattr(getattr(target, "meta", target), "events", None)
    if events is None:
        raise InvalidInput(
            f"cannot attach to a {type(target).__name__}: "
            "give a boto3 client, resource or session, or boto3 itself"
        )
    return events
