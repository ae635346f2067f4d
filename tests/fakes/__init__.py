"""An in-memory AWS with faults, on a clock that tests move. Start from `Aws`."""

from tests.fakes.aws import HUB, REGION, Aws, role_arn
from tests.fakes.calls import Call
from tests.fakes.clock import Clock
from tests.fakes.errors import Crash, Misuse, aws_error
from tests.fakes.faults import Faults

__all__ = [
    "HUB",
    "REGION",
    "Aws",
    "Call",
    "Clock",
    "Crash",
    "Faults",
    "Misuse",
    "aws_error",
    "role_arn",
]
