"""Keeps the instances of ended intents out of SkyPilot's sight.

SkyPilot finds a cluster's nodes by name, and failover reuses the name. A node of a failed attempt
can show up at any moment, so checking beforehand is not enough: each answer is filtered.
"""

# mypy: disable-error-code="import-not-found"

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sky.adaptors import aws

from leaksweep.client.api import Api
from leaksweep.client.errors import LeaksweepError, Unreachable
from leaksweep.domain.basics.names import INTENT_TAG, deployment_of
from leaksweep.domain.observe.resources import DOWN
from leaksweep.integrations.job import briefly

Json = dict[str, Any]

_ended: set[str] = set()  # Intents that are known to have ended.


def note_ended(intent_id: str) -> None:
    _ended.add(intent_id)


def intent_of(instance: Json) -> str:
    tags = {tag["Key"]: tag["Value"] for tag in instance.get("Tags", ())}
    return str(tags.get(INTENT_TAG, ""))


class Fence:
    """Filters EC2's answers for one SkyPilot operation. It looks each intent up at most once."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._asked: set[str] = set()
        self.offline = False
        self._saving: dict[str, bool] = {}

    def trust(self, intent_id: str) -> None:
        """Take note of an intent that `open` has just shown to be live."""
        self._asked.add(intent_id)
        _ended.discard(intent_id)

    def has_ended(self, intent_id: str) -> bool:
        """Tell whether the intent is known to have ended.

        If in doubt, say no: hiding a wanted instance would make SkyPilot launch a second one.
        """
        known = intent_id in self._asked or intent_id in _ended
        if deployment_of(intent_id) and not (known or self.offline):
            self._asked.add(intent_id)
            try:
                view = briefly(lambda: self._api.find(intent_id))
            except LeaksweepError as error:
                self.offline = isinstance(error, Unreachable)  # Wait for an outage only once.
                return False
            if view and view["ended_at"]:
                note_ended(intent_id)
        return intent_id in _ended

    def hide(self, parsed: Json, **_: object) -> None:
        for reservation in parsed.get("Reservations", ()):
            reservation["Instances"] = [
                each
                for each in reservation["Instances"]
                if each["State"]["Name"] in DOWN or not self.has_ended(intent_of(each))
            ]

    def hide_unsaved(self, parsed: Json, **_: object) -> None:
        """Leave to the stack what it has stopped, and will terminate once its disks are kept."""
        for reservation in parsed.get("Reservations", ()):
            nodes = reservation["Instances"]
            reservation["Instances"] = [each for each in nodes if not self._is_being_saved(each)]

    def _is_being_saved(self, instance: Json) -> bool:
        intent_id, stopped = intent_of(instance), instance["State"]["Name"].startswith("stop")
        if stopped and deployment_of(intent_id) and intent_id not in self._saving:
            self._saving[intent_id] = False
            with suppress(LeaksweepError):
                view = briefly(lambda: self._api.find(intent_id))
                going = view and view["ended_at"] and not view["closed_at"]
                self._saving[intent_id] = bool(view and going and view["keep_disks"] != "off")
        return stopped and self._saving.get(intent_id, False)

    def hide_if_mixed(self, parsed: Json, **_: object) -> None:
        """Filter only if the instances belong to several intents, which saves a request."""
        instances = (each for r in parsed.get("Reservations", ()) for each in r["Instances"])
        if len({intent_of(each) for each in instances if each["State"]["Name"] not in DOWN}) > 1:
            self.hide(parsed)


@contextmanager
def after(operation: str, handler: Callable[..., None]) -> Iterator[None]:
    """Show `handler` each answer to an EC2 operation that SkyPilot calls from this thread."""
    # SkyPilot keeps a session for each thread, and makes its clients anew in each function.
    events = aws.session(check_credentials=True, profile=aws.get_workspace_profile()).events
    events.register(f"after-call.ec2.{operation}", handler)
    try:
        yield
    finally:
        events.unregister(f"after-call.ec2.{operation}", handler)
