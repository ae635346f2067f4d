"""What an instance type has that can be busy, or that a stop erases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hardware:
    vcpus: int
    gpus: int = 0  # NVIDIA's, which are the only ones that the CloudWatch agent reports.
    other_accelerators: bool = False
    local_gb: float = 0  # Instance storage.
