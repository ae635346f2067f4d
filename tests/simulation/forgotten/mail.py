"""What was announced about each machine, and when people were sent it."""

import math
from collections import defaultdict

from tests.fakes.world import ALERTS_TOPIC
from tests.simulation.inbox import Inbox, raised_at


class Mail:
    def __init__(self, stack):
        self._published = stack.aws.sns.published
        self._events = defaultdict(list)
        self.readers = Inbox(stack).readers
        self.readers.append(lambda event: self._events[event["name"]].append(event))

    def events(self, machine, *kinds, before=math.inf):
        found = (e for e in self._events[machine.name] if e["kind"] in kinds)
        return sorted((event for event in found if raised_at(event) <= before), key=raised_at)

    def times(self, machine, *kinds, before=math.inf):
        return [raised_at(event) for event in self.events(machine, *kinds, before=before)]

    def warnings(self, machine, kind, fate):
        """Yield when each warning was raised, and when people were first sent it.

        A warning names the fate, and says that it will come and not that it would.
        """
        for event in self.events(machine, kind):
            is_meant = event["acts_at"] or "leaksweep approve" in event["reason"]
            if is_meant and f"will be {fate}" in event["reason"]:
                to_people = (each for each in self._published if each.topic == ALERTS_TOPIC)
                times = (each.time for each in to_people if event["id"] in each.message)
                yield raised_at(event), min(times, default=math.inf)

    def names(self, resource_id, *kinds):
        """Tell whether an event of these kinds mentions the resource, whatever it is about."""
        events = (event for each in self._events.values() for event in each)
        return any(event["kind"] in kinds and resource_id in str(event) for event in events)
