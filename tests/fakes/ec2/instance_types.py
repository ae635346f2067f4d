"""The instance types that the fake EC2 knows."""

from typing import NamedTuple


class InstanceType(NamedTuple):
    vcpus: int
    gpus: int = 0
    local_gb: int = 0
    neurons: int = 0


TYPES = {
    "g5.xlarge": InstanceType(4, gpus=1, local_gb=250),
    "m5.large": InstanceType(2),
    "m6i.large": InstanceType(2),
    "mac2.metal": InstanceType(8),
    "p4d.24xlarge": InstanceType(96, gpus=8, local_gb=8000),
    "p5.48xlarge": InstanceType(192, gpus=8, local_gb=30400),
    "t2.medium": InstanceType(2),
    "t2.micro": InstanceType(1),
    "t3.large": InstanceType(2),
    "t3.micro": InstanceType(2),
    "t3.nano": InstanceType(2),
    "t4g.micro": InstanceType(2),
    "t4g.nano": InstanceType(2),
    "trn1.2xlarge": InstanceType(8, local_gb=474, neurons=1),
}


def shape(name):
    has = TYPES[name]
    item = {
        "InstanceType": name,
        "VCpuInfo": {"DefaultVCpus": has.vcpus},
        "ProcessorInfo": {"SupportedArchitectures": ["arm64" if "4g." in name else "x86_64"]},
        "NetworkInfo": {"EfaSupported": has.gpus == 8, "MaximumNetworkCards": has.gpus or 1},
        "InstanceStorageSupported": bool(has.local_gb),
    }
    if has.gpus:
        item["GpuInfo"] = {"Gpus": [{"Manufacturer": "NVIDIA", "Count": has.gpus}]}
    if has.local_gb:
        item["InstanceStorageInfo"] = {"TotalSizeInGB": has.local_gb}
    if has.neurons:
        item["NeuronInfo"] = {"NeuronDevices": [{"Name": "Trainium", "Count": has.neurons}]}
    return item
