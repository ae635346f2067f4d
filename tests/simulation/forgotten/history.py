"""One seeded history: faults and changes of mind, then calm until nothing is owed."""

import random
from unittest.mock import patch

from tests.fakes import HUB, REGION, Aws
from tests.simulation import weather
from tests.simulation.forgotten import last_moment, layouts
from tests.simulation.forgotten.debts import Debts
from tests.simulation.forgotten.http import Http, watched_logs
from tests.simulation.forgotten.mail import Mail
from tests.simulation.forgotten.operator import Operator
from tests.simulation.forgotten.oracle import STALEST, Oracle
from tests.simulation.forgotten.owner import Owner
from tests.simulation.forgotten.tagger import Tagger
from tests.simulation.forgotten.witness import Witness
from tests.simulation.forgotten.workload import Workload
from tests.simulation.history import MEMBER
from tests.simulation.journal import Journal
from tests.simulation.oracle import Violation
from tests.simulation.scheduler import Scheduler
from tests.simulation.stack import Stack

STORM = 4200
PATIENCE = 4 * 3600


class Weather(weather.Weather):
    faults = weather.FAULTS | {
        "stale_age": (STALEST,),
        "stopping": (20, 200),
        "stop_denied": (0.3, 1),
        "stop_ignored": (0.3, 1),
        "metric_lag": (60, 400, 1200),
        "metric_errors": (0.02, 0.3),
    }
    longest_outage = 1500
    services = ("cloudwatch", "cloudwatch", "autoscaling")


class Forgotten:
    """The actors know it as their scene."""

    def __init__(self, seed, detail, validate):
        self.rng = rng = random.Random(f"forgotten {seed}")
        self.clock = Scheduler()
        self.journal = Journal(self.clock, detail)
        self.until = self.clock.now() + STORM
        aws = Aws(self.clock, seed=rng.random(), validate=validate)
        self.region = aws.ec2(REGION, MEMBER if rng.random() < 0.1 else HUB)
        period, grace = rng.choice((*[("5m", "6m"), ("5m", "10m")] * 4, ("2m", "5m")))
        self.stack = Stack(
            aws,
            rng,
            self.journal,
            regions=REGION,
            accounts="" if self.region.account == HUB else MEMBER,
            period=period,
            grace=grace,
            lease="5m",
            breaker=rng.choice((1, 10, 10)),
            enrol="tag" if rng.random() < 0.9 else "off",
            keep_stopped=rng.choice(("5m", "10m")),
        )
        self.mail = Mail(self.stack)
        self.workload = Workload(self.stack, self.until)
        self.witness = Witness(self.stack, self.region)
        self.oracle = Oracle(self.stack, self.mail, self.workload)
        self.people = []
        self._actors = []

    def enter(self, person):
        self.people.append(person)
        self.oracle.machines.append(person.machine)

    def start(self, name, function, after=0):
        """Start a process that must finish before the calm counts."""
        self._actors.append(self.clock.spawn(name, function, after=after))

    def run(self):
        # An enrolment's id comes from a random token, and ids decide the order of a sweep.
        tokens = patch("secrets.token_hex", lambda size: random.randbytes(size).hex())
        with tokens, watched_logs():
            self._storm()
            owed = self._settle()
        self.oracle.judge(self.witness.acts)
        if owed:
            raise Violation(f"four hours after the faults stopped, {owed}")

    def _storm(self):
        rng, stack = self.rng, self.stack
        Weather(stack, self.oracle, [self.region]).storm(STORM)
        self.journal.say(f"settings: {stack.settings.as_text()}")
        layouts.plain(self, {"Name": "a bystander"})
        for number in range(rng.choice((1, 1, 1, 2, 2, 3))):
            self.start(f"owner {number}", self._person(number), after=rng.uniform(0, 200))
        operator = Operator(self)
        self.start("operator", operator.run)
        self.clock.spawn("operator", operator.approve_forever)
        last_moment.aim(self, operator)
        self.clock.run(STORM)
        while not all(actor.done for actor in self._actors):
            self.clock.run(60)

    def _person(self, number):
        if self.rng.random() < 0.35:
            return lambda: Tagger(self).run()
        return Owner(self, f"train-{number}", Http(self.stack, self.region.account)).launch

    def _settle(self):
        """Wait until nothing is owed and every event has arrived. Return what is owed still."""
        debts, deadline = Debts(self.stack, self.mail, self.workload), self.clock.now() + PATIENCE
        while owed := next(filter(None, map(debts.owed, self.oracle.machines)), None):
            if self.clock.now() > deadline:
                break
            self.clock.run(60)
        while self._alerts_are_unsent() and self.clock.now() < deadline:
            self.clock.run(60)
        return owed

    def _alerts_are_unsent(self):
        return any(item["pk"]["S"] == "outbox" for item in self.stack.aws.table.items())
