"""Says which of an intent's alerts are still waiting to be published."""

from leaksweep.domain.alerts import Alert
from leaksweep.service import queries
from leaksweep.service.context import Caller, Services


def alerts_of(services: Services, caller: Caller, intent_id: str) -> list[Alert]:
    """Return those that some topic still lacks. Any other that it has raised was published."""
    intent = queries.get(services, caller, intent_id, members=False).intent
    stored = (unsent.alert for unsent in services.store.outbox.unsent())
    return [alert for alert in stored if alert and alert.intent == intent.id]
