"""Somebody who updates the stack: its timings, its kinds, its regions and its accounts."""

# In periods, and shorter than the defaults, to fit more into a history. Every lag stays within the
# late window.
TIMINGS = {
    "lease": (1, 1, 2, 2, 2, 5, 12),
    "grace": (1.2, 2, 2, 3, 4),
    "skew": (0, 0, 1),
    "late_window": (15, 15, 25),
    "keep_stopped": (2, 3),
    "keep_disks": (0, 1, 2, 2, 3, 3, 5, 8),
}
KINDS = ("ec2", "all", "all", "all", "network,hosts", "eks,emr,sagemaker")


def some_timings(rng, period):
    seconds = {name: rng.choice(values) * period for name, values in TIMINGS.items()}
    seconds["grace"] = max(seconds["grace"], 120)
    seconds["skew"] = 600 if seconds["skew"] else 30
    return {name: f"{value:.0f}s" if value else "off" for name, value in seconds.items()}


class Admin:
    def __init__(self, stack, regions):
        self.stack, self.regions, self.period = stack, regions, stack.settings.period
        self.rng, self.clock, self.journal = stack.rng, stack.clock, stack.journal

    def plan(self, seconds):
        """Schedule this history's updates. What is removed is put back in the end."""
        rng, spawn = self.rng, self.clock.spawn
        for _ in range(rng.choice((0, 0, 1, 2, 3))):
            spawn("admin", self._change_timings, after=rng.uniform(0, seconds))
        is_narrow = not {"eks", "hosts"} <= set(self.stack.settings.kinds)
        self.stack.kinds_change = rng.random() < (0.6 if is_narrow else 0.2)
        for _ in range(2 * self.stack.kinds_change):
            spawn("admin", self._change_kinds, after=rng.uniform(0, seconds * 0.7))
        settings = self.stack.settings
        for removal, chance in (
            (self._remove_region, 0.35 * (len(settings.regions) > 1)),
            (self._remove_account, 0.35 * bool(settings.accounts)),
        ):
            if rng.random() < chance:
                start = rng.uniform(0, seconds - 60)
                length = min(rng.uniform(1, 10) * self.period, seconds - start)
                spawn("admin", removal, length, after=start)
        spawn("admin", self._slow_down, after=seconds + 6 * self.period)

    def _slow_down(self):
        """What is owed by now takes up to hours, which fewer sweeps get through sooner."""
        for period in ("5m", "15m", "1h"):
            self.journal.say(f"deploys period={period}")
            self.stack.deploy(period=period, retry=period)
            self.clock.sleep(1800)

    def _change_timings(self):
        before, timings = self.stack.settings, some_timings(self.rng, self.period)
        self.stack.deploy(**timings)
        self.journal.say(f"deploys {timings}")
        for name in TIMINGS:
            if change := getattr(self.stack.settings, name) - getattr(before, name):
                self.journal.tally(f"settings: {name} {'raised' if change > 0 else 'lowered'}")

    def _change_kinds(self):
        kinds = self.rng.choice(KINDS)
        self.journal.note("settings: kinds changed", f"deploys kinds={kinds}")
        self.stack.deploy(kinds=kinds)

    def _remove_region(self, seconds):
        """Half of the time it is denied first, which is when the runbook says to remove it."""
        names = self.stack.settings.regions
        region = self.rng.choice(self.regions)
        if self.rng.random() < 0.5:
            self.clock.spawn("weather", self.stack.deny, region, seconds)
            self.clock.sleep(seconds / 3)
            seconds -= seconds / 3
        self.journal.note("settings: region removed", f"removes {region.name}")
        self.stack.deploy(regions=",".join(name for name in names if name != region.name))
        self.clock.sleep(seconds)
        self.journal.say(f"adds {region.name} again")
        self.stack.deploy(regions=",".join(names))

    def _remove_account(self, seconds):
        accounts = ",".join(self.stack.settings.accounts)
        self.journal.note("settings: account removed", f"removes account {accounts}")
        self.stack.deploy(accounts="")
        self.clock.sleep(seconds / 2)
        self.stack.start_sweep(on_request=True)
        self.clock.sleep(seconds / 2)
        self.journal.say(f"adds account {accounts} again")
        self.stack.deploy(accounts=accounts)
