"""Tags and records what unchanged boto3 code creates, by hooking into botocore's events."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from leaksweep.client import inputs, tagging
from leaksweep.client.errors import InvalidInput, Refused
from leaksweep.client.tagging import Params

_CALL = "leaksweep"  # The key under which a `_Call` is stored in botocore's request context.


class Intent(Protocol):
    """What the hooks need to know about the intent that they tag resources for."""

    id: str
    name: str
    tags: dict[str, str]
    regions: list[str]
    active: bool  # True while the intent's `with` block runs.
    lost: Refused | None  # Set once leaksweep has refused a heartbeat for good.

    def record(self, instances: Iterable[str]) -> None:
        """Report the ids of instances that were launched."""


@dataclass
class _Call:
    """One AWS call that was tagged and has not been answered yet."""

    intent: Intent
    # The client tokens of identical calls that failed. A failed call may still have launched
    # instances, so its repeat must use the same token.
    retries: list[str] = field(default_factory=list)
    token: str | None = None


class _Hooks:
    """The event handlers on one client or session. They do nothing between launches.

    They are reused and never unregistered. A client copies its session's handlers when it is
    made, and those copies cannot be found again.
    """

    def __init__(self, events: Any, intent: Intent) -> None:
        self.serve(intent)
        for operation in tagging.OPERATIONS:
            events.register(f"before-parameter-build.{operation}", self._before)
            events.register(f"after-call.{operation}", _answered)
            events.register(f"after-call-error.{operation}", _unanswered)

    def serve(self, intent: Intent) -> None:
        self.intent = intent
        self._retries: dict[str, list[str]] = defaultdict(list)

    def _before(self, params: Params, model: Any, context: Params, **_: Any) -> None:
        intent = self.intent
        if not intent.active:
            return
        # A client also runs its session's hooks. If the two serve different intents, refuse the
        # call, or whichever ran first would claim the instances.
        if _CALL in context and context[_CALL].intent is not intent:
            raise _taken(context[_CALL].intent)
        if _CALL in context or tagging.intents_named(params) - {intent.id}:
            return
        if intent.lost:
            raise Refused(str(intent.lost), intent.lost.code, intent.id)
        region = context["client_region"]
        if region not in intent.regions:
            raise InvalidInput(
                f"{model.name} in {region} is outside the regions of {intent.name} "
                f"({', '.join(intent.regions)}), so a leak there could be missed"
            )
        call = context[_CALL] = _Call(intent)
        params.update(tagging.additions(model.name, params, intent.tags))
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


def attach(intent: Intent, target: Any) -> None:
    """Make a boto3 client, resource or session tag what it creates, while `intent` is active."""
    if not intent.active:
        raise InvalidInput(f"the block of {intent.name} is over: attach inside it")
    events = _events_of(target)
    with _lock:
        hooks = _hooks.get(events)
        if hooks is None:
            _hooks[events] = _Hooks(events, intent)
        elif not hooks.intent.active:
            hooks.serve(intent)
        elif hooks.intent is not intent:
            raise _taken(hooks.intent)


def _taken(holder: Intent) -> InvalidInput:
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
            call.intent.record(ids)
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
