"""Runs the stack's real services through days of the past, in seconds."""

import datetime
import sched
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Self
from unittest.mock import patch

from leaksweep.cloud import queues
from leaksweep.cloud.calls import Clients
from leaksweep.cloud.parallel import in_turn
from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.basics.errors import Unavailable
from leaksweep.domain.record.alert import Alert
from leaksweep.domain.record.control import Control
from leaksweep.handlers import teardown, wiring
from leaksweep.local.account import Place
from leaksweep.local.environment import REGION
from leaksweep.local.invocation import SWEEPER_TIMEOUT, TEARDOWN_TIMEOUT
from leaksweep.local.sample import REGIONS
from leaksweep.service.basics.context import Services
from leaksweep.service.sweep import run as sweep

# A sweep is replayed only when it has something to do. With this period, two that are a grace
# apart are still consecutive, which the grace needs in order to count (P6).
_PERIOD = "10m"


class Replay:
    """A timetable. Its times are in seconds before the moment at which it was made."""

    def __init__(self, wired: Mapping[str, str], deployment: str, clients: Clients) -> None:
        """The user's settings are for the present. Only the deployment's name must agree."""
        self._present = time.time() // MINUTE * MINUTE
        self._clock = _PastClock()
        self._timetable = sched.scheduler(self._clock.now, self._clock.sleep)
        self._sweeps: set[float] = set()
        self._clients = clients
        # It has no topics, since the past's alerts are news to nobody.
        self._variables = {name: value for name, value in wired.items() if "TOPIC" not in name} | {
            "LEAKSWEEP_DEPLOYMENT": deployment,
            "LEAKSWEEP_REGIONS": ",".join(REGIONS),
            "LEAKSWEEP_PERIOD": _PERIOD,
        }
        self.deploy("report")

    def deploy(self, mode: str) -> None:
        self.services: Services = wiring.build(
            self._variables | {"LEAKSWEEP_MODE": mode},
            clients=self._clients,
            clock=self._clock,
            probe=lambda: self.services.store.write_probe(self._clock.now()),
            parallel=in_turn,
        )

    def place(self, region: str) -> Place:
        return Place(self._clients, region)

    def at(self, ago: float, action: Callable[..., object], *arguments: object) -> None:
        self._timetable.enterabs(self._present - ago, 0, action, arguments)

    def sweep_at(self, *times: float) -> None:
        """Have a sweep at each of these times, unless somebody has asked for it already."""
        for ago in set(times) - self._sweeps:
            self.at(ago, self._sweep)
        self._sweeps.update(times)

    def run(self) -> None:
        with _dating_by(self._clock):
            self._timetable.run()

        def skip_digests(control: Control, _: list[Alert]) -> None:
            control.digest_at = self._present

        self.services.store.control.change(skip_digests)

    def _sweep(self) -> None:
        report = sweep.scheduled(self.services, self._clock.now() + SWEEPER_TIMEOUT)
        if report["faults"] or not report["complete"]:
            why = report["unreadable"] or "a sweep failed"
            raise Unavailable(f"the sample's past could not be replayed: {why}")
        for message in self._queued():
            if isinstance(message, queues.Digest | queues.Index):
                continue  # Those are left to the present.
            if teardown.carry_out(self.services, message, self._clock.now() + TEARDOWN_TIMEOUT):
                raise Unavailable("the sample's past could not be replayed: a worker failed")

    def _queued(self) -> Iterator[queues.Work]:
        sqs, url = self._clients("sqs", REGION, None), self.services.queues.teardown_url
        while messages := sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10).get("Messages"):
            for each in messages:
                sqs.delete_message(QueueUrl=url, ReceiptHandle=each["ReceiptHandle"])
                yield queues.read(each["Body"], queues.Work)


class _PastClock:
    """It moves only when somebody sleeps, so a replay takes the same course on any machine."""

    def __init__(self) -> None:
        self._now, self._moving = 0.0, threading.Lock()

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        with self._moving:
            self._now += max(0, seconds)


@contextmanager
def _dating_by(clock: _PastClock) -> Iterator[None]:
    """Have moto date what it creates by this clock. A member must be born while its intent lives.

    All of moto asks `moto.core.utils` for the time, so the rest of the process keeps the real one.
    """

    class Past(datetime.datetime):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> Self:
            return datetime.datetime.fromtimestamp(clock.now(), tz)  # type: ignore[return-value]

    with patch("moto.core.utils.datetime", SimpleNamespace(**vars(datetime) | {"datetime": Past})):
        yield
