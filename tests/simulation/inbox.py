"""What subscribers have received."""

import json
import re
from collections import defaultdict
from datetime import datetime

from tests.fakes.world import ALERTS_TOPIC, EVENTS_TOPIC

# A warning says that the teardown will happen, and not that it would. Its command names the intent.
_WARNING = re.compile(
    r"(?:Unless it is renewed|If an operator runs).*?leaksweep (?:hold|extend) (\S+)",
    re.DOTALL,
)


class Inbox:
    def __init__(self, stack):
        self.events = defaultdict(list)  # (intent id, kind) -> events
        self.warnings = defaultdict(list)  # Intent id -> when people were sent a warning of it.
        self.readers = []  # Called with each new event.
        self._published, self._read, self._journal = stack.aws.sns.published, 0, stack.journal
        # First, since the hooks after it may kill the publisher.
        stack.aws.after.insert(0, self._collect)

    def named(self, intent_id, kind):
        return {each for event in self.events[intent_id, kind] for each in event["resources"]}

    def _collect(self, _):
        while self._read < len(self._published):
            message, self._read = self._published[self._read], self._read + 1
            if message.topic == EVENTS_TOPIC:
                self._event(json.loads(message.message))
            elif message.topic == ALERTS_TOPIC and message.attributes["kind"] == "suspect":
                for intent_id in _WARNING.findall(message.message):
                    self._journal.note("warnings to people", f"warns people of {intent_id}")
                    self.warnings[intent_id].append(message.time)

    def _event(self, event):
        earlier = self.events[event["intent"], event["kind"]]
        if any(event["id"] == other["id"] for other in earlier):
            self._journal.tally("events sent twice")
            return
        earlier.append(event)
        about = f"{event['kind']} {event['intent'] or event['account']}"
        self._journal.note(f"events: {event['kind']}", f"{about}: {event['reason']}")
        for reader in self.readers:
            reader(event)


def raised_at(event):
    return datetime.fromisoformat(event["time"]).timestamp()
