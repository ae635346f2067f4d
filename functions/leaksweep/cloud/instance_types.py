"""The hardware of instance types."""

from collections.abc import Collection

from leaksweep.cloud.calls import Json, Read, naming
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Hardware

_DESCRIBE = Read("ec2", "DescribeInstanceTypes")
READS = (_DESCRIBE,)
_ACCELERATORS = ("FpgaInfo", "InferenceAcceleratorInfo", "MediaAcceleratorInfo", "NeuronInfo")


def describe(region: Region, types: Collection[str]) -> dict[str, Hardware]:
    """Leave out the types that EC2 does not know. Raise if the read fails."""
    wanted = sorted(set(types) - {""})
    with naming(_DESCRIBE):
        found = region.by_filter(_DESCRIBE, "InstanceTypes", "instance-type", wanted)
        return {item["InstanceType"]: _hardware(item) for item in found}


def _hardware(item: Json) -> Hardware:
    cards = item.get("GpuInfo", {}).get("Gpus", ())
    nvidia = [card for card in cards if card.get("Manufacturer", "").upper() == "NVIDIA"]
    return Hardware(
        vcpus=item["VCpuInfo"]["DefaultVCpus"],
        gpus=sum(card.get("Count") or 1 for card in nvidia),  # A share of a GPU has a count of 0.
        other_accelerators=len(nvidia) < len(cards) or any(map(item.get, _ACCELERATORS)),
        local_gb=item.get("InstanceStorageInfo", {}).get("TotalSizeInGB", 0),
    )
