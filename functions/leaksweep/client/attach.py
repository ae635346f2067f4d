"""Decides which running `with` block, if any, an AWS call of this process belongs to.

In order: the intent that the call's own tags name, the block that its client or session is attached
to, and the block that is attached to the whole process.
"""

import json
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from leaksweep.client.errors import InvalidInput, Refused
from leaksweep.client.inputs import new_token
from leaksweep.client.lifeline import Lifeline
from leaksweep.domain.basics.kinds import EC2
from leaksweep.tagger import claims, clients, hook, tags
from leaksweep.tagger.claims import Call, Claim
from leaksweep.tagger.keeping import Keeper
from leaksweep.tagger.operations import INSTANCE

_OF_SESSION = "_leaksweep_attachment"  # A session's clients get its attachment under this name.
_UNATTACHED = (
    "its client is not attached. A session covers only the clients made after it was attached, "
    "and attach() with no argument covers them all"
)


class Intent(claims.Intent, Protocol):
    active: bool  # True while the intent's `with` block runs.
    lost: Refused | None  # Set once leaksweep has refused a heartbeat for good.


class Tokens:
    """Client tokens. A failed call may have launched instances, so its repeat gets the same one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._of_failed: dict[str, list[str]] = defaultdict(list)
        self._types: dict[str, list[str]] = {}

    def lend(self, call: Call, model: Any, params: tags.Params) -> Callable[[], None]:
        """Put a token in `params` if they lack one. Return what to call if the call fails."""
        holder = params.get("SpotFleetRequestConfig", params)
        takes_token = holder is not params or "ClientToken" in model.input_shape.members
        if not takes_token or "ClientToken" in holder:
            return lambda: None
        with self._lock:
            spare = self._of_failed[_key(call, params)]
            holder["ClientToken"] = spare.pop() if spare else new_token()
        return partial(spare.append, holder["ClientToken"])

    def remember(self, call: Call, types: list[str]) -> None:
        self._types[_key(call, call.params)] = types

    def recall(self, call: Call) -> list[str] | None:
        return self._types.pop(_key(call, call.params), None)


def _key(call: Call, params: tags.Params) -> str:
    return json.dumps([call.region, call.operation, params], sort_keys=True, default=repr)


@dataclass
class _Attachment:
    """Whom a client or session serves. It is reused, since a session's clients keep hold of it."""

    intent: Intent
    groups: Sequence[str]
    tokens: Tokens = field(default_factory=Tokens)

    def give_to_client(self, class_attributes: dict[str, Any], **_: Any) -> None:
        class_attributes[_OF_SESSION] = self


@dataclass
class _Block:
    intent: Intent
    keeper: Keeper
    lifeline: Lifeline = field(default_factory=Lifeline)
    has_targets: bool = False
    everywhere: Sequence[str] = ()  # The groups that it tags for every client of the process.


_lock = threading.RLock()
_blocks: dict[Intent, _Block] = {}
_attachments: WeakKeyDictionary[Any, _Attachment] = WeakKeyDictionary()


def to_target(intent: Intent, target: Any, groups: Sequence[str]) -> None:
    """Make a boto3 client, resource or session tag what it creates, while `intent` is active."""
    events, is_session = _resolve(target)
    with _lock:
        block = _block_of(intent)
        found = _attachments.get(events)
        if found is None:
            found = _attachments[events] = _Attachment(intent, groups)
            if is_session:
                events.register("creating-client-class", found.give_to_client)
        elif not found.intent.active:
            found.intent, found.tokens = intent, Tokens()
        elif found.intent is not intent:
            raise _taken(found.intent)
        found.groups, block.has_targets = groups, True


def to_process(intent: Intent, groups: Sequence[str]) -> None:
    """Make every client of the process tag what it creates, while `intent` is active."""
    with _lock:
        block = _block_of(intent)
        for other in _blocks.values():
            if other.everywhere and other is not block and other.lifeline.holds():
                raise InvalidInput(
                    f"the whole process is attached to {other.intent.name} already: attach each "
                    "launch that runs at the same time to a client of its own"
                )
        block.everywhere = groups


def watch(intent: Intent) -> None:
    """Correct each RunInstances that the program itself tags for `intent`, while that is active."""
    with _lock:
        if intent.active:
            _block_of(intent)


def detach(intent: Intent) -> None:
    with _lock:
        if block := _blocks.pop(intent, None):
            block.lifeline.cut()


def _block_of(intent: Intent) -> _Block:
    if not intent.active:
        raise InvalidInput(f"the block of {intent.name} is over: attach inside it")
    hook.on_client_modules(lambda module: clients.cover(module, _claim, _keeper))
    if intent not in _blocks:
        _blocks[intent] = _Block(intent, Keeper(intent))
    return _blocks[intent]


def _claim(call: Call) -> Claim | None:
    blocks = list(_blocks.values())  # In a forked child, these may have ended since the fork.
    if not blocks:
        return None
    named = tags.intents_named(call.params)
    attached = _attached(call.client, [block.intent for block in blocks], named)
    if attached:
        return _of_target(call, attached)
    for block in reversed(blocks):
        if block.everywhere and named <= {block.intent.id}:
            return _of_process(call, block, bool(named))
    return _of_nobody(call, blocks, named)


def _keeper(client: Any, operation: str) -> Keeper | None:
    blocks = dict(_blocks)
    served = [blocks[each.intent] for each in _attachments_of(client) if each.intent in blocks]
    covering = served or [block for block in blocks.values() if block.everywhere]
    return covering[-1].keeper if covering and covering[-1].lifeline.holds() else None


def _attachments_of(client: Any) -> list[_Attachment]:
    candidates = (getattr(client, _OF_SESSION, None), _attachments.get(client.meta.events))
    return [each for each in candidates if each]


def _attached(client: Any, running: Sequence[Intent], named: set[str]) -> _Attachment | None:
    found = [a for a in _attachments_of(client) if a.intent in running and named <= {a.intent.id}]
    if found and found[0].intent is not found[-1].intent:
        raise _taken(found[0].intent)
    return found[-1] if found else None


def _of_target(call: Call, attachment: _Attachment) -> Claim:
    intent = attachment.intent
    claim = claims.everything(intent, attachment.groups)
    if call.creation.group not in attachment.groups:
        return claim
    _refuse_if_lost(intent)
    if call.region not in intent.regions:
        raise InvalidInput(
            f"{call.operation} in {call.region} is outside the regions of {intent.name} "
            f"({', '.join(intent.regions)}), so a leak there could be missed"
        )
    return replace(claim, tokens=attachment.tokens, chosen=True)


def _of_process(call: Call, block: _Block, tagged: bool) -> Claim | None:
    if not block.lifeline.in_job():
        return None if tagged else claims.of_daemon(block.intent)
    if not block.lifeline.holds():
        return None if tagged else Claim(block.intent, (), "the block in the parent has ended")
    if call.creation.group in block.everywhere:
        _refuse_if_lost(block.intent)
    return claims.everything(block.intent, block.everywhere)


def _of_nobody(call: Call, blocks: Sequence[_Block], named: set[str]) -> Claim | None:
    by_hand = call.creation.kind == INSTANCE and INSTANCE in tags.types_tagged(call.params)
    for block in reversed(blocks):
        if named == {block.intent.id} and by_hand:
            return Claim(block.intent, [EC2], "", chosen=True, by_hand=True)
        # Under `leaksweep run`, a call that no block tags is the run's.
        if not named and block.has_targets and hook.PACKAGE not in sys.modules:
            return Claim(block.intent, (), _UNATTACHED)
    return None


def _refuse_if_lost(intent: Intent) -> None:
    if intent.lost:
        raise Refused(str(intent.lost), intent.lost.code, intent.id)


def _taken(holder: Intent) -> InvalidInput:
    return InvalidInput(
        f"this client, or its session, is attached to {holder.name} already: give each launch "
        "that runs at the same time a client of its own, from a session that is not attached"
    )


def _resolve(target: Any) -> tuple[Any, bool]:
    """Return the events of the client or session behind `target`, and whether it is a session."""
    if isinstance(target, ModuleType) and target.__name__ == "boto3":
        if target.DEFAULT_SESSION is None:
            target.setup_default_session()
        target = target.DEFAULT_SESSION
    target = getattr(getattr(target, "meta", None), "client", target)  # A resource.
    if hasattr(target, "get_component"):  # A botocore session.
        return target.get_component("event_emitter"), True
    if hasattr(getattr(target, "meta", None), "events"):
        return target.meta.events, False
    if hasattr(target, "events"):
        return target.events, True
    raise InvalidInput(
        f"cannot attach to a {type(target).__name__}: "
        "give a boto3 client, resource or session, boto3 itself, or no argument"
    )
