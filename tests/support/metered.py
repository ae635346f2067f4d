"""Counts what sweeps ask of the in-memory AWS."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Metered:
    calls: Counter  # By service:operation.
    read_units: float
    write_units: float
    table_writes: int  # Calls.
    series: int  # What GetMetricData bills.

    def calls_to(self, service):
        return sum(n for call, n in self.calls.items() if call.startswith(f"{service}:"))


def sweeps(world, count=1, apart=60):
    """Run sweeps this many seconds apart, with all the work that they queue, and meter them."""
    table, metrics, log = world.aws.table, world.aws.metrics(), world.aws.calls
    read_units, write_units, series = table.read_units, table.write_units, metrics.asked
    calls, table_writes = Counter(), 0
    for _ in range(count):
        log.clear()  # It holds every reply, which is too much for a large fleet.
        world.clock.advance(apart - world.clock.now() % apart)
        report = world.sweep()
        assert report["complete"] and not report["faults"], report
        world.drain()
        calls.update(f"{call.service}:{call.operation}" for call in log)
        table_writes += sum(call.service == "dynamodb" and call.writes for call in log)
    return Metered(
        calls,
        table.read_units - read_units,
        table.write_units - write_units,
        table_writes,
        metrics.asked - series,
    )
