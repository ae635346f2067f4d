"""The faults and outages of one history."""

from tests.fakes import HUB

# Each fault, with the values that it may take when a history has it.
FAULTS = {
    "throttled": (0.01, 0.05),
    "lost_replies": (0.01, 0.05),
    "lag": (3, 40, 150, 400),
    "stale_reads": (0.1, 0.5),
    "stale_age": (150,),
    "empty_reads": (0.05, 0.25),
    "empty_pages": (0.2,),
    "page_size": (3,),
    "boot": (30,),
    "shutdown": (20, 200),
    "stopping": (20, 200),
    "respawn": (2, 45),
    "tags_leave_after": (0, 30),
    "forget_after": (300,),
    "terminate_denied": (0.3, 1),
    "terminate_ignored": (0.3, 1),
    "stop_denied": (0.3, 1),
    "stop_ignored": (0.3, 1),
    "snapshot_takes": (20, 20, 200, 200, 200, 1200, 1200, 6 * 3600),
    "snapshot_denied": (0.3, 1),
    "snapshot_fails": (0.3, 1),
    "token_buckets": (True,),
    "failures_in_replies": (0.5, 1),
    "denied_when_gone": (1,),
    "tagging_lag": (60, 600),
    "tagging_remembers": (86400,),
    "metric_lag": (60, 400, 1200),
    "metric_errors": (0.02, 0.3),
    "index_lag": (2, 100),
    "read_lag": (10,),
    "items_per_page": (2,),
    "conflicts": (0.05,),
    "short_batches": (0.3,),
    "resent_writes": (0.1,),
    "lost_messages": (0.3,),
    "doubled_messages": (0.5,),
    "failed_publishes": (0.3, 1),
}
_MISHAPS = {
    "stalls": (0.003, 0.02),
    "crashes": (0.001, 0.005),
    "worker_crashes": (0.02,),
    "hangs": (0.3,),
    "lost_answers": (0.1,),
}
_OUTAGES = (
    ("api_down",),
    ("sweeper_down",),
    ("sweep_queue_down",),
    ("api_down", "sweeper_down"),
    ("api_down", "table_down"),
)
_SERVICES = (
    *("eks", "elbv2", "emr", "resourcegroupstaggingapi", "sagemaker"),
    *("cloudwatch", "cloudwatch", "autoscaling"),
)


class Weather:
    def __init__(self, stack, oracle, regions):
        self.stack, self.oracle, self.regions = stack, oracle, regions
        self.rng, self.clock, self.journal = stack.rng, stack.clock, stack.journal

    def storm(self, seconds):
        rng, stack = self.rng, self.stack
        severity = rng.choice((0.1, 0.3, 0.6))
        for target, choices in ((stack.faults, FAULTS), (stack, _MISHAPS)):
            for name, values in choices.items():
                if rng.random() < severity:
                    setattr(target, name, rng.choice(values))
                    self.journal.say(f"{name} = {getattr(target, name)}")
        stack.faults.snapshot_takes = stack.faults.snapshot_takes or rng.choice((0, 5, 90))
        stack.hides = bool(stack.faults.empty_reads)
        stack.is_slow = bool(stack.stalls)
        stack.stalest = stack.faults.stale_age if stack.faults.stale_reads else 0
        for trouble, chance in ((self._outage, 0.4), (self._blind_spot, 0.25), (self._deny, 0.3)):
            if rng.random() < chance:
                start = rng.uniform(0, seconds - 60)
                length = min(rng.uniform(20, 10 * stack.settings.period), seconds - start)
                self.clock.spawn("weather", trouble, length, after=start)
        self.clock.spawn("weather", self._calm, after=seconds)

    def _outage(self, seconds):
        parts = self.rng.choice(_OUTAGES)
        self.journal.note(f"outages: {' and '.join(parts)}", f"{parts} for {seconds:.0f} s")
        if "api_down" in parts:
            self.oracle.deaf(self.clock.now(), self.clock.now() + seconds)
        vars(self.stack).update(dict.fromkeys(parts, True))
        self.clock.sleep(seconds)
        vars(self.stack).update(dict.fromkeys(parts, False))

    def _blind_spot(self, seconds):
        region = self.rng.choice(self.regions)
        if region.account == HUB:
            self.stack.deny(region, seconds)
        else:
            self.stack.remove_role(region.account, self.rng.choice(("read", "delete")), seconds)

    def _deny(self, seconds):
        service = self.rng.choice(_SERVICES)
        self.stack.deny_service(self.rng.choice(self.regions), service, seconds)

    def _calm(self):
        self.journal.say("the faults stop")
        faults = self.stack.faults
        memory = faults.tags_leave_after, faults.forget_after, faults.tagging_remembers
        faults.clear()
        faults.snapshot_takes = self.rng.choice((0, 5, 90))
        faults.tags_leave_after, faults.forget_after, faults.tagging_remembers = memory
        vars(self.stack).update(dict.fromkeys(_MISHAPS, 0))
