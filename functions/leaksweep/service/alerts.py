"""Publishes stored alerts, and clears each only once every topic has it: at least once (P7)."""

import json
from collections import defaultdict
from itertools import islice

from leaksweep.cloud.calls import explain
from leaksweep.domain import messages
from leaksweep.domain.alerts import Alert
from leaksweep.service.context import Services, log
from leaksweep.service.costs import Costs
from leaksweep.store.outbox import Unsent

_AT_ONCE = 200


def flush(services: Services, deadline: float) -> int:
    """Publish until the deadline, and return the number of faults."""
    costs, faults = Costs(services), 0

    def send_in_order(queue: list[Unsent]) -> None:
        # Stopping at the first that cannot go keeps a "resolved" behind what it resolves.
        for unsent in queue:
            if services.clock.now() >= deadline or not _send(services, unsent, costs):
                return

    try:
        stored = services.store.outbox.unsent()
        while services.clock.now() < deadline and (batch := list(islice(stored, _AT_ONCE))):
            queues = defaultdict(list)
            for unsent in batch:
                alert = unsent.alert
                queues[(alert.intent or alert.account) if alert else unsent.key].append(unsent)
            for _, result in services.each(send_in_order, list(queues.values())):
                if isinstance(result, Exception):
                    log.error("an alert waits for the next sweep: %s", explain(result))
                    faults += 1
    except Exception as error:
        log.error("cannot read the unsent alerts: %s", explain(error))
        faults += 1
    return faults


def _send(services: Services, unsent: Unsent, costs: Costs) -> bool:
    outbox = services.store.outbox
    if unsent.alert is None:
        raise ValueError(f"the stored alert {unsent.key} is corrupt, or of a newer format")
    if not outbox.claim(unsent, services.clock.now()):
        return False
    try:
        publish(services, unsent.alert, costs)
    except Exception:
        outbox.put_back(unsent)
        raise
    outbox.clear(unsent)
    return True


def publish(services: Services, alert: Alert, costs: Costs) -> None:
    """Send to each topic that lacks it. One that fails does not keep it from the others."""
    form = (alert, services.stack, costs.hourly(alert.shape) if alert.shape else None)
    bodies = {"events": json.dumps(messages.event(*form))}
    if not alert.routine:
        bodies |= {"alerts": messages.text(*form), "chat": messages.chat(*form)}
    failure = None
    for topic, body in bodies.items():
        if topic in services.topics.arns and topic not in alert.sent_to:
            try:
                subject, attributes = messages.subject(alert), messages.attributes(alert)
                services.topics.publish(topic, subject, body, attributes)
            except Exception as error:
                failure = error
            else:
                alert.sent_to.append(topic)
    if failure:
        raise failure
