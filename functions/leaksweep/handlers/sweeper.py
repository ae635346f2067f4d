"""The sweeper Lambda: run by the schedule, by the sweep queue, or for an operator."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from leaksweep.cloud import fast_xml, queues
from leaksweep.handlers import invoking, telemetry, wiring
from leaksweep.service.basics.context import Services
from leaksweep.service.sweep import run as sweep


@telemetry.logger.inject_lambda_context
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    return handle(wiring.deployed(fast_xml.speed_up), event, context)


def handle(services: Services, event: dict[str, Any], context: LambdaContext) -> dict[str, Any]:
    deadline = telemetry.deadline(services, context)
    if "Records" in event:
        for record in event["Records"]:
            if message := queues.read(record["body"], queues.Sweep):
                _measure(services, sweep.queued(services, message, deadline))
        return {"batchItemFailures": []}
    if event.items() >= invoking.MANUAL_SWEEP.items():
        report = sweep.on_request(services, deadline, event.get("accounts"))
        telemetry.emit(services, {}, report["faults"])
        return report
    report = sweep.scheduled(services, deadline)
    _measure(services, report, Sweeps=1)
    return report


def _measure(services: Services, report: dict[str, Any], **values: float) -> None:
    accounts = report["accounts"]
    telemetry.logger.info("swept", extra={"accounts": accounts, "seconds": report["seconds"]})
    if services.gauges:
        values |= {
            "LiveIntents": sum(each["live"] for each in accounts),
            "SuspectIntents": sum(each["suspect"] for each in accounts),
            "EndedIntents": sum(each["ended"] for each in accounts),
            "Strays": sum(each["stray_resources"] for each in accounts),
            "UnreadableRegions": len(report["unreadable"]),
            "SweepSeconds": report["seconds"],
        }
    telemetry.emit(services, values, report["faults"])
