"""The worker Lambda behind the teardown queue."""

from typing import Any, assert_never

from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from leaksweep.cloud import queues
from leaksweep.cloud.calls import OutOfTime
from leaksweep.handlers import telemetry, wiring
from leaksweep.service.alerts import publisher
from leaksweep.service.basics import costs
from leaksweep.service.basics.context import Services
from leaksweep.service.report import digest
from leaksweep.service.status import indexing
from leaksweep.service.stops.attempt import StopAttempt
from leaksweep.service.teardown.attempt import TeardownAttempt
from leaksweep.service.teardown.expiry import ExpiryAttempt

_FOR_ALERTS = 5
_FOR_DIGEST = 45
_FOR_INDEXING = 60  # It then finishes the record that it is at, which may have 16,000 members.
_LEAST_TIME = 20  # An attempt begun with less could fail for that alone, and would count.


@telemetry.logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return handle(wiring.deployed(), event, context)


def handle(services: Services, event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    deadline, faults = telemetry.deadline(services, context), 0
    last_start = max(deadline - _LEAST_TIME, (services.clock.now() + deadline) / 2)

    def work(record: SQSRecord) -> None:
        nonlocal faults
        if message := queues.read(record.body, queues.Work):
            if services.clock.now() > last_start:
                raise OutOfTime
            faults += carry_out(services, message, deadline)

    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    response = dict(process_partial_response(event, work, processor, context))
    for _, error, _ in processor.exceptions:
        telemetry.logger.error("a message failed", exc_info=error)
    telemetry.emit(services, {}, faults + len(processor.exceptions))
    return response


def carry_out(services: Services, message: queues.Work, deadline: float) -> int:
    """Do what the message asks, publish the alerts that it may raise, and count the faults."""
    now, until, faults = services.clock.now(), deadline - _FOR_ALERTS, 0
    match message:
        case queues.Index(hops):
            return indexing.run(services, min(deadline, now + _FOR_INDEXING), hops)
        case queues.Prices(keys):
            costs.look_up(services, keys, min(deadline, now + _LEAST_TIME))
            return 0
        case queues.Digest():
            digest.write(services, min(until, now + _FOR_DIGEST))
        case queues.Stop(account, intents):
            faults = StopAttempt(services, account, until).run(intents)
        case queues.Expire(account, intents):
            faults = ExpiryAttempt(services, account, until).run(intents)
        case queues.Teardown(account, intents, hops):
            faults = TeardownAttempt(services, account, until).run(intents, hops)
        case _:
            assert_never(message)
    return faults + publisher.flush(services, min(deadline, services.clock.now() + _FOR_ALERTS))
