"""The deployed stack as the actors meet it: Lambdas that stall and die, behind a lossy network."""

import math
from itertools import pairwise

from botocore.exceptions import BotoCoreError, ClientError

from leaksweep.cloud.calls import CallFailed, OutOfTime
from leaksweep.cloud.parallel import in_turn
from leaksweep.domain.basics.errors import BadInput, Forbidden, NotFound, Refused, Unavailable
from leaksweep.store.intents import Switched
from tests.fakes import Crash, aws_error, role_arn
from tests.fakes.world import API_TIMEOUT, SWEEP_TIMEOUT, WORKER_TIMEOUT, World
from tests.simulation import thaw

EXPECTED = (Unavailable, ClientError, BotoCoreError, CallFailed, OutOfTime, Switched)
_REFUSALS = (Refused, BadInput, Forbidden, NotFound)
_RECEIVES = 5
# The teardown queue's visibility timeout, and a copy of the message that comes sooner than that.
_REDELIVERED_AFTER = (720, WORKER_TIMEOUT + 10)


class Stack(World):
    def __init__(self, aws, rng, journal, **settings):
        self.rng, self.journal = rng, journal
        # Chances, for each call.
        self.stalls = self.crashes = self.worker_crashes = self.lost_answers = self.hangs = 0
        self.sweeper_down = self.sweep_queue_down = self.table_down = False
        self.call_in_flight = None
        self.has_swept = False
        self.hides = False  # Whether some reads of this history wrongly show nothing.
        self.is_slow = False  # Whether some calls of this history stall.
        self.stalest = 0  # The most that a read of EC2 lags by in this history.
        self.kinds_change = False  # Whether this history may change the setting `kinds`.
        self.report_readers = []  # Called with each sweep's report, settings and starting time.
        self._deployments = []
        self._blind_spots = []  # (A region or an account id, from, until)
        self._table = 0
        super().__init__(aws, self._in_turn, **settings)
        aws.before.append(self._before)
        aws.after.append(self._after)
        self.clock.spawn("schedule", self._schedule)

    def deploy(self, **settings):
        super().deploy(**settings)
        self._deployments.append((self.clock.now(), self.settings))

    def settings_between(self, start, end):
        """Return all the settings that were in force at some time in this span."""
        spans = pairwise([*self._deployments, (math.inf, None)])
        return [each for (since, each), (until, _) in spans if since <= end and start <= until]

    def switch_table(self, items, same_id):
        """A function that is still running has the other table, so its work is lost."""
        self._table += 1
        self.aws.table.restore(items, same_id)

    def deny(self, region, seconds):
        self.journal.note("outages: region denied", f"{region.name} denies for {seconds:.0f} s")
        now = self.clock.now()
        self._blind_spots.append((region, now, now + seconds))
        region.denied = True
        self.clock.sleep(seconds)
        region.denied = self.was_blind(region, self.clock.now(), self.clock.now())

    def deny_service(self, region, service, seconds):
        self.journal.note("outages: service denied", f"{service} denies for {seconds:.0f} s")
        region.denied_services = {service}
        self.clock.sleep(seconds)
        region.denied_services = set()

    def remove_role(self, account, access, seconds):
        role, now = role_arn(account, access), self.clock.now()
        self.journal.note("outages: role missing", f"{role} is missing for {seconds:.0f} s")
        if access == "read":
            self._blind_spots.append((account, now, now + seconds))
        self.aws.missing_roles.add(role)
        self.clock.sleep(seconds)
        self.aws.missing_roles.remove(role)

    def was_blind(self, place, start, end):
        """Tell whether a region or an account could not be read for the whole of this span."""
        spots = self._blind_spots
        return any(each == place and since <= start and end < until for each, since, until in spots)

    def ask(self, action, *arguments, tries=3):
        """Send a request until it is answered. Return the answer, or None."""
        for attempt in range(tries):
            if attempt:
                self.clock.sleep(self.rng.uniform(1, 3))
            answer = None if self.api_down else self._invoke(API_TIMEOUT, action, *arguments)
            if answer is not None and self.rng.random() >= self.lost_answers:
                return answer
            self.journal.tally("requests unanswered")
        return None

    def start_sweep(self, on_request=False):
        if not self.sweeper_down:
            self.journal.tally("sweeps")
            self.clock.spawn("sweep", self._invoke, SWEEP_TIMEOUT, self._sweep, on_request)

    def _sweep(self, on_request):
        began, settings = self.clock.now(), self.settings
        report = self.sweep_on_request() if on_request else self.sweep()
        self.has_swept = True
        for reader in self.report_readers:
            reader(report, settings, began, on_request)

    def _schedule(self):
        while True:
            period = self.settings.period
            jitter = self.rng.uniform(0, period)
            self.clock.sleep(jitter)
            self.start_sweep()
            if self.stalls and self.rng.random() < 0.1:
                self.journal.tally("sweeps started twice")
                self.start_sweep()
            self.clock.sleep(period - jitter)

    def _work(self, message):
        """The sweep queue drops a message before it would deliver it a second time."""
        self.clock.current.message = message.body
        if message.queue == "sweep":
            if not self.sweep_queue_down:
                self._receive(message, SWEEP_TIMEOUT)
            return
        for _ in range(_RECEIVES):
            again_at = self.clock.now() + self.rng.choice(_REDELIVERED_AFTER)
            if self._receive(message, WORKER_TIMEOUT):
                return
            self.clock.sleep(max(0, again_at - self.clock.now()))
            self.journal.note("messages delivered again", f"gets {message.body} again")

    def _receive(self, message, timeout):
        """Tell whether the function lived to finish with the message."""

        def deliver():
            self.deliver(message)
            return True

        return not self.sweeper_down and self._invoke(timeout, deliver)

    def _invoke(self, timeout, function, *arguments):
        process = self.clock.current
        process.deadline, process.table = self.clock.now() + timeout, self._table
        try:
            return function(*arguments)
        except _REFUSALS as refusal:
            raise Bug(repr(refusal)) from refusal
        except (Crash, *EXPECTED):
            return None
        finally:
            process.deadline = math.inf

    def _in_turn(self, jobs, threads, timeout):
        """The services log a job's error and go on. A programming error must not hide there."""
        results = in_turn(jobs, threads, timeout)
        # A message may name an intent that a restore has lost.
        expected = (*EXPECTED, NotFound) if self._table else EXPECTED
        for result in results:
            if isinstance(result, Exception) and not isinstance(result, expected):
                raise Bug(repr(result)) from result
        return results

    def _before(self, call):
        self._travel()
        if self.table_down and call.service == "dynamodb":
            raise aws_error("InternalServerError")
        in_worker = self.clock.current.name == "teardown queue"
        if in_worker and call.operation in thaw.HANGING and self.rng.random() < self.hangs:
            thaw.hang(self, call)
        self.call_in_flight = call

    def _after(self, call):
        self.journal.call(call)
        while self.aws.sqs.waiting:
            message = self.aws.sqs.waiting.pop()
            delay = message.due - self.clock.now() + self.rng.random()
            self.clock.spawn(f"{message.queue} queue", self._work, message, after=delay)
        self._travel()

    def _travel(self):
        """Let other processes run while a request or its reply is on the way."""
        luck, process = self.rng.random(), self.clock.current
        self.clock.sleep(self.rng.expovariate(1 / 15) if luck < self.stalls else luck / 20)
        risk = self.crashes + self.worker_crashes * (process.name == "teardown queue")
        if 1 - luck < risk or self.clock.now() > process.deadline or process.table != self._table:
            self.journal.note("crashes", "dies")
            raise Crash


class Bug(BaseException):
    """The services raised an error that no fault explains."""
