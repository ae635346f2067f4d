"""Somebody who updates the stack: its timings, its kinds, its regions and its accounts."""

# Shorter than the defaults, to fit more into a history. Every lag stays within the late window.
TIMINGS = {
    "lease": ("1m", "2m", "2m", "5m"),
    "grace": ("2m", "3m", "3m", "4m"),
    "skew": ("30s", "30s", "10m"),
    "late_window": ("15m", "15m", "25m"),
}
KINDS = ("ec2", "all", "all", "all", "network,hosts", "eks,emr,sagemaker")


def some_timings(rng):
    return {name: rng.choice(values) for name, values in TIMINGS.items()}


class Admin:
    def __init__(self, stack, regions):
        self.stack, self.regions = stack, regions
        self.rng, self.clock, self.journal = stack.rng, stack.clock, stack.journal

    def plan(self, seconds):
        """Schedule this history's updates. What is removed is put back in the end."""
        rng, spawn = self.rng, self.clock.spawn
        for _ in range(rng.choice((0, 0, 1, 2, 3))):
            spawn("admin", self._change_timings, after=rng.uniform(0, seconds))
        self.stack.kinds_change = rng.random() < 0.25
        for _ in range(2 * self.stack.kinds_change):
            spawn("admin", self._change_kinds, after=rng.uniform(0, seconds))
        settings = self.stack.settings
        for removal, chance in (
            (self._remove_region, 0.35 * (len(settings.regions) > 1)),
            (self._remove_account, 0.35 * bool(settings.accounts)),
        ):
            if rng.random() < chance:
                start = rng.uniform(0, seconds - 60)
                spawn("admin", removal, min(rng.uniform(60, 600), seconds - start), after=start)

    def _change_timings(self):
        before, timings = self.stack.settings, some_timings(self.rng)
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
