"""What an instance type has that can be busy, or that a stop erases."""

from typing import NamedTuple


class Hardware(NamedTuple):
    vcpus: int
    gpus: int = 0  # NVIDIA's, which are the only ones that the CloudWatch agent reports.
    other_accelerators: bool = False
    local_gb: float = 0  # Instance storage.
