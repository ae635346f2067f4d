"""Publishes stored alerts, and clears each only once every topic has it: at least once (P7)."""

import json
from collections import defaultdict
from functools import partial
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
    send_in_order = partial(_send_in_order, services, costs, deadline)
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


def _send_in_order(services: Services, costs: Costs, deadline: float, queue: list[Unsent]) -> None:
    """Send one intent's alerts.

    A topic that refuses one gets none of the rest, so a "resolved" never overtakes its incident.
    The other topics go on.
    """
    refused: dict[str, Exception] = {}
    for unsent in queue:
        if services.clock.now() >= deadline or not _send(services, unsent, costs, refused):
            break
    for error in refused.values():
        raise error


def _send(services: Services, unsent: Unsent, costs: Costs, refused: dict[str, Exception]) -> bool:
    """Return False if another publisher has this alert."""
    outbox, alert = services.store.outbox, unsent.alert
    if alert is None:
        raise ValueError(f"the stored alert {unsent.key} is corrupt, or of a newer format")
    if refused and refused.keys() >= set(_lacking(services, alert)):
        return True
    if not outbox.claim(unsent, services.clock.now()):
        return False
    publish(services, alert, costs, refused)
    if _lacking(services, alert):
        outbox.put_back(unsent)
    else:
        outbox.clear(unsent)
    return True


def _lacking(services: Services, alert: Alert) -> list[str]:
    topics = ("events",) if alert.routine else ("events", "alerts", "chat")
    return [
        topic for topic in topics if topic in services.topics.arns and topic not in alert.sent_to
    ]


def publish(services: Services, alert: Alert, costs: Costs, refused: dict[str, Exception]) -> None:
    """Send to each topic that lacks it and is not in `refused`. Those that fail are added there."""
    form = (alert, services.stack, costs.hourly(alert.shape) if alert.shape else None)
    bodies = {
        "events": json.dumps(messages.event(*form)),
        "alerts": messages.text(*form),
        "chat": messages.chat(*form),
    }
    subject, attributes = messages.subject(alert), messages.attributes(alert)
    for topic in _lacking(services, alert):
        if topic in refused:
            continue
        try:
            services.topics.publish(topic, subject, bodies[topic], attributes)
        except Exception as error:
            refused[topic] = error
        else:
            alert.sent_to.append(topic)
