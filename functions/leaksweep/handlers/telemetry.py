"""Logs and metrics. Every metric is billed, so the gauges exist only for the dashboard."""

from collections.abc import Mapping

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics
from aws_lambda_powertools.utilities.typing import LambdaContext

from leaksweep.service.basics.context import Services

NAMESPACE = "leaksweep"
_MARGIN = 10  # Seconds of a Lambda's time that are kept for stopping cleanly.

# The services' own loggers are children of this one.
logger = Logger(service="leaksweep")


def emit(services: Services, values: Mapping[str, float], faults: int = 0) -> None:
    values = {**values, "Faults": faults} if faults else values
    if values:
        metrics = EphemeralMetrics(namespace=NAMESPACE, service=services.stack)
        for name, value in values.items():
            metrics.add_metric(name, "Seconds" if name.endswith("Seconds") else "Count", value)
        metrics.flush_metrics()


def deadline(services: Services, context: LambdaContext) -> float:
    left = context.get_remaining_time_in_millis() / 1000
    return services.clock.now() + max(left - _MARGIN, left / 2)
