"""Reads the records of a sweep's batch."""

from collections.abc import Sequence

from leaksweep.cloud.calls import OutOfTime, explain
from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.basics.names import deployment_of
from leaksweep.service.basics.context import Services, log
from leaksweep.store.intents import Stored


def load(
    services: Services, tags: Sequence[str], deadline: float
) -> dict[str, Stored | Exception | None]:
    """Return each tag value's record, or None if it has none, or why it could not be read.

    What cannot be read with the rest is read on its own, so that it holds up no other (P8).
    """
    ids = [tag for tag in tags if deployment_of(tag)]
    try:
        together = services.store.intents.find_many(ids)
    except Unavailable as error:
        log.warning("records are read one by one: %s", explain(error))
        together = {}

    def find(intent_id: str) -> Stored | None:
        if services.clock.now() >= deadline:
            raise OutOfTime
        return services.store.intents.find(intent_id)

    singly = dict(services.each(find, [each for each in ids if each not in together]))
    return {tag: singly.get(tag, together.get(tag)) for tag in tags}
