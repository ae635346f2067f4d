"""What subscribers have received."""

import json
import math
from collections import defaultdict
from datetime import UTC, datetime

from tests.fakes.world import ALERTS_TOPIC, EVENTS_TOPIC


class Inbox:
    def __init__(self, stack):
        self.events = defaultdict(list)  # (intent id, kind) -> events
        self.readers = []  # Called with each new event.
        self._raised = defaultdict(dict)  # (A cluster's id, kind) -> event id -> event
        self._to_people = []
        self._published, self._read, self._journal = stack.aws.sns.published, 0, stack.journal
        # First, since the hooks after it may kill the publisher.
        stack.aws.after.insert(0, self._collect)

    def named(self, intent_id, kind):
        return {each for event in self.events[intent_id, kind] for each in event["resources"]}

    def raised(self, cluster, *kinds, before=math.inf):
        found = (event for kind in kinds for event in self._raised[cluster.id, kind].values())
        return sorted((event for event in found if raised_at(event) <= before), key=raised_at)

    def times(self, cluster, *kinds, before=math.inf):
        return [raised_at(event) for event in self.raised(cluster, *kinds, before=before)]

    def warnings(self, cluster, kind, fate):
        """Yield when each warning was raised, and when people were first sent it.

        A warning names the fate, and says that it will come and not that it would.
        """
        for event in self.raised(cluster, kind):
            is_meant = event.get("acts_at") or "leaksweep approve" in event["reason"]
            if is_meant and f"will be {fate}" in event["reason"]:
                times = (each.time for each in self._to_people if event["id"] in each.message)
                yield raised_at(event), min(times, default=math.inf)

    def mentions(self, resource_id, *kinds):
        """Tell whether an event of these kinds mentions the resource, whatever it is about."""
        events = (e for (_, kind), each in self.events.items() if kind in kinds for e in each)
        return any(resource_id in str(event) for event in events)

    def salvage(self, items):
        """Note the events that a table has not sent, which are lost when the stack leaves it."""
        for item in items:
            if item["pk"]["S"] == "outbox":
                alert = json.loads(item["body"]["S"])
                self._file(
                    {**alert, "time": datetime.fromtimestamp(alert["time"], UTC).isoformat()}
                )

    def _file(self, event):
        self._raised[subject(event), event["kind"]].setdefault(event["id"], event)

    def _collect(self, _):
        while self._read < len(self._published):
            message, self._read = self._published[self._read], self._read + 1
            if message.topic == EVENTS_TOPIC:
                self._event(json.loads(message.message))
            elif message.topic == ALERTS_TOPIC:
                self._to_people.append(message)

    def _event(self, event):
        earlier = self.events[event["intent"], event["kind"]]
        if any(event["id"] == other["id"] for other in earlier):
            self._journal.tally("events sent twice")
            return
        earlier.append(event)
        self._file(event)
        about = f"{event['kind']} {event['intent'] or event['account']}"
        self._journal.note(f"events: {event['kind']}", f"{about}: {event['reason']}")
        for reader in self.readers:
            reader(event)


def raised_at(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def subject(event):
    """Return the id of the cluster that it is about. An enrolment is named after its instance."""
    name = event.get("name") or ""
    return name if name.startswith("i-") else event.get("intent")
