"""Every fault that can be switched on for the whole of the fake AWS."""

import random
from dataclasses import dataclass, field, fields


@dataclass(slots=True)
class Faults:
    """All are off by default. A chance runs from 0 to 1 (or True), and times are in seconds."""

    rng: random.Random = field(default_factory=lambda: random.Random(0), repr=False)

    # Any service
    throttled: float = 0  # chance that a call is refused before it does anything
    lost_replies: float = 0  # chance that a call times out after it took effect

    # EC2 and Auto Scaling
    lag: float = 0  # how long a new resource is unknown to reads and deletes
    stale_reads: float = 0  # chance that a read shows the state of `stale_age` ago
    stale_age: float = 30
    empty_reads: float = 0  # chance that a read shows nothing at all
    empty_pages: float = 0  # chance that a page holds only a NextToken
    page_size: int = 1000
    boot: float = 0  # how long an instance is pending
    shutdown: float = 0  # how long an instance is shutting down
    stopping: float = 0  # how long an instance is stopping
    respawn: float = 0  # how long a group, fleet or spot request takes to replace an instance
    tags_leave_after: float | None = None  # since termination
    forget_after: float = 3600  # since termination; then the id is NotFound
    terminate_denied: float = 0  # chance of UnauthorizedOperation
    terminate_ignored: float = 0  # chance of a 200 that does nothing
    stop_denied: float = 0  # the same two, for a stop
    stop_ignored: float = 0
    snapshot_takes: float = 0  # how long a snapshot is pending
    snapshot_denied: float = 0  # chance of UnauthorizedOperation
    snapshot_fails: float = 0  # chance that one ends in the state "error"
    token_buckets: bool = False  # EC2's documented request rates

    # The kinds beyond instances. How long a delete takes is each resource's `delete_takes`.
    failures_in_replies: float = 0  # chance that an endpoint's or host's delete fails inside a 200
    denied_when_gone: float = 0  # chance that the delete of what has gone is denied
    tagging_lag: float = 0  # how long the Tagging API leaves out a new resource
    tagging_remembers: float = 0  # how long it lists one that has gone

    # CloudWatch
    metric_lag: float = 0  # how long what an instance did takes to show in its metrics
    metric_errors: float = 0  # chance that one series is InternalError, Forbidden or PartialData

    # DynamoDB
    index_lag: float = 0
    read_lag: float = 0  # of reads that do not ask to be consistent
    items_per_page: int | None = None
    short_batches: float = 0  # chance that a batch leaves half of its keys unprocessed
    conflicts: float = 0  # chance that a write collides with a transaction
    resent_writes: float = 0  # chance that the SDK sends a write again after it landed

    # SQS and SNS
    lost_messages: float = 0
    doubled_messages: float = 0
    failed_publishes: float = 0

    def strikes(self, chance):
        return chance >= 1 or (chance > 0 and self.rng.random() < chance)

    def clear(self):
        """Switch every fault off again."""
        for fault in fields(self):
            if fault.name != "rng":
                setattr(self, fault.name, fault.default)
