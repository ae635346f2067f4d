"""The metrics that show whether an instance is working, and the limit of each."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.observe.resources import Hardware

PERIOD = 5 * MINUTE  # What one point covers.
MAX_LATENESS = 15 * MINUTE
MB = 1_000_000
_OF_ONE_VCPU = 90  # Percent.


class Signal(NamedTuple):
    """A point is low if it is under `limit`, which is in percent or in bytes a period."""

    label: str
    metric: str
    statistic: str
    limit: float
    namespace: str = "AWS/EC2"

    def limit_on(self, hardware: Hardware | None) -> float:
        """One busy thread is a very small share of a large instance's CPU."""
        if self == CPU and hardware:
            return min(self.limit, _OF_ONE_VCPU / hardware.vcpus)
        return self.limit

    def amount(self, value: float) -> str:
        scaled, unit = (value / MB, " MB") if self.statistic == "Sum" else (value, "%")
        return f"{scaled:,.2f}".rstrip("0").rstrip(".") + unit


CPU = Signal("CPU", "CPUUtilization", "Maximum", 5)
REQUIRED = (
    CPU,
    Signal("network in", "NetworkIn", "Sum", 2 * MB),
    Signal("network out", "NetworkOut", "Sum", 2 * MB),
    Signal("EBS reads", "EBSReadBytes", "Sum", 20 * MB),
    Signal("EBS writes", "EBSWriteBytes", "Sum", 20 * MB),
)
LOCAL_DISK = (  # These count when they are present.
    Signal("local disk reads", "DiskReadBytes", "Sum", 20 * MB),
    Signal("local disk writes", "DiskWriteBytes", "Sum", 20 * MB),
)
GPU = Signal("GPU", "nvidia_smi_utilization_gpu", "Maximum", 3, "CWAgent")
JUDGED = (*REQUIRED, *LOCAL_DISK, GPU)
# Nobody has published what an idle GPU shows here, so it is never judged.
GPU_POWER = Signal("GPU power", "GPUPowerUtilization", "Maximum", float("inf"))


@dataclass(frozen=True)
class Series:
    signal: Signal
    points: Mapping[float, float]  # By the start of their period.
    index: str | None = None  # Which GPU it is.


def period_of(moment: float) -> int:
    """Return the start of the period that holds a moment."""
    return int(moment // PERIOD) * PERIOD
