"""What the instances of one region really do, and the points that this gives CloudWatch."""

import math
from collections import defaultdict

from tests.fakes.ec2.instance_types import TYPES, InstanceType

PERIOD = 300
GPU = "nvidia_smi_utilization_gpu"
POWER = "GPUPowerUtilization"
# What an instance reports while it does nothing: percent, or bytes a period.
_AT_REST = {
    "CPUUtilization": 0.2,
    "NetworkIn": 40_000,
    "NetworkOut": 30_000,
    "EBSReadBytes": 0,
    "EBSWriteBytes": 900_000,
    "DiskReadBytes": 0,
    "DiskWriteBytes": 0,
    GPU: 0,
    POWER: 12,
}


class Metrics:
    """An instance reports low values while it runs, and nothing otherwise.

    Spans run from `start`, which is now by default, to `end`, which is never by default.
    """

    def __init__(self, region):
        self.region = region
        self.asked = 0  # the metrics that GetMetricData would bill
        self._work = defaultdict(list)
        self._gaps = defaultdict(list)
        self._silent_gpus = {}

    def work(self, instance, start=None, end=math.inf, *, gpu=None, **levels):
        """Be busy. `cpu` and `gpu={index: level}` are in percent, and the rest in bytes a period.

        The rest are `network`, `disk` (EBS) and `local_disk`, or any metric's own name.
        """
        groups = {
            "cpu": ["CPUUtilization"],
            "network": ["NetworkIn", "NetworkOut"],
            "disk": ["EBSReadBytes", "EBSWriteBytes"],
            "local_disk": ["DiskReadBytes", "DiskWriteBytes"],
        }
        values = {(m, None): v for name, v in levels.items() for m in groups.get(name, [name])}
        values |= {(GPU, str(index)): level for index, level in (gpu or {}).items()}
        assert values and all(metric in _AT_REST for metric, _ in values), values
        self._work[instance.id].append((self._or_now(start), end, values))

    def gap(self, instance, start=None, end=math.inf, signal=None):
        """Lose every point that touches the span, of one metric by its name or of all."""
        assert signal is None or signal in _AT_REST, signal
        self._gaps[instance.id].append((self._or_now(start), end, signal))

    def no_agent(self, instance, gpus=None):
        """Never report the use of these GPUs, or of any."""
        self._silent_gpus[instance.id] = range(_type(instance).gpus) if gpus is None else gpus

    def worked(self, instance, start, end):
        """Tell whether it was given any work in this span."""
        return any(since < end and start < until for since, until, _ in self._work[instance.id])

    def _or_now(self, time):
        return self.region.now() if time is None else time

    # What CloudWatch has

    def series(self, instance):
        """Yield (namespace, metric, dimensions) for each series that the instance has begun."""
        has, own = _type(instance), {"InstanceId": instance.id}
        if not self._runs(instance):
            return
        for metric in _AT_REST:
            if metric not in (GPU, POWER) and (has.local_gb or not metric.startswith("Disk")):
                yield "AWS/EC2", metric, own
        for index in range(has.gpus):
            yield "AWS/EC2", POWER, {**own, "GpuId": f"GPU-{index}"}
            if index not in self._silent_gpus.get(instance.id, ()):
                yield "CWAgent", GPU, {**own, "index": str(index), "name": "NVIDIA", "arch": "any"}

    def points(self, instance, metric, index, start, end):
        """Return (the period's start, its value), oldest first. The last may be unfinished."""
        gaps = [(a, b) for a, b, signal in self._gaps[instance.id] if signal in (None, metric)]
        key = (metric, index)
        work = [(a, b, values[key]) for a, b, values in self._work[instance.id] if key in values]
        found = {}
        for since, until in self._runs(instance):
            first = start + max(0, (since - start) // PERIOD) * PERIOD
            for period in range(int(first), math.ceil(min(end, until)), PERIOD):
                if not any(a < period + PERIOD and period < b for a, b in gaps):
                    begins, ends = max(period, since), min(period + PERIOD, until)
                    levels = [level for a, b, level in work if a < ends and begins < b]
                    found[period] = max([*levels, found.get(period, _AT_REST[metric])])
        return sorted(found.items())

    def _runs(self, instance):
        """Return the spans in which it ran, as far as they have reached CloudWatch."""
        horizon = self.region.now() - self.region.faults.metric_lag
        spans, since = [], instance.born
        for until, version in (*instance._past, (horizon, instance)):
            if version.state == "running" and since < min(until, horizon):
                spans.append((since, min(until, horizon)))
            since = until
        return spans


def _type(instance):
    return TYPES.get(instance.type, InstanceType(2))
