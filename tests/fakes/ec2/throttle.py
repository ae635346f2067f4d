"""EC2's token buckets, one for each operation."""

from tests.fakes.errors import aws_error

# (burst, refill per second)
_RATES = {
    "terminate_instances": (100, 5),
    "delete_volume": (100, 5),
    "delete_network_interface": (100, 5),
    "run_instances": (5, 2),
    "create_tags": (100, 10),
}
_PER_INSTANCE = {
    "terminate_instances": (1000, 20),
    "stop_instances": (1000, 20),
    "run_instances": (1000, 2),
}
_OTHER_WRITES = (50, 5)
_NARROWED_READS = (100, 20)
_OTHER_READS = (50, 10)


class Buckets:
    def __init__(self, clock, faults):
        self._clock = clock
        self._faults = faults
        self._levels = {}

    def admit(self, call):
        if not self._faults.token_buckets or call.service != "ec2":
            return
        operation, params = call.operation, call.params
        if call.writes:
            rate = _RATES.get(operation, _OTHER_WRITES)
        else:
            narrowed = params.keys() & {"Filters", "MaxResults", "NextToken", "Attribute"}
            rate = _NARROWED_READS if narrowed else _OTHER_READS
        self._take(operation, rate, 1)
        if operation in _PER_INSTANCE:
            count = params.get("MaxCount") or len(params["InstanceIds"])
            self._take(operation, _PER_INSTANCE[operation], min(count, 1000))

    def _take(self, operation, rate, tokens):
        burst, refill = rate
        now = self._clock.now()
        level, since = self._levels.get((operation, rate), (burst, now))
        level = min(burst, level + (now - since) * refill)
        if level < tokens:
            raise aws_error("RequestLimitExceeded", "Request limit exceeded.")
        self._levels[operation, rate] = (level - tokens, now)
