"""The ways in which a launch of the sample's past can go. Each puts its steps in the timetable."""

from collections.abc import Callable
from dataclasses import dataclass, field

from leaksweep.domain.basics.durations import MINUTE, format_duration
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.options import Request
from leaksweep.domain.basics.settings import Settings
from leaksweep.domain.record import terms
from leaksweep.local import account
from leaksweep.local.account import Tags
from leaksweep.local.environment import ACCOUNT
from leaksweep.local.sample.replay import Replay
from leaksweep.service.basics.context import Caller
from leaksweep.service.lifecycle import launch

SKYPILOT, RAY, ACTIONS, SCRIPT = "SkyPilot", "Ray", "GitHub Actions", "launch.sh"
_LEASE = Settings.lease
_UNNOTICED = 30  # Seconds from a deadline to the next sweep: half of the default period.
_GRACE = Settings.grace + MINUTE  # From the sweep that warns to the one that acts.
_TOKEN = "sample"


@dataclass
class Job:
    """One launch. `at` is when a sweep first finds it overdue, in seconds before the present."""

    replay: Replay
    name: str
    team: str
    launcher: str
    region: str
    instance_type: str
    nodes: int = 1
    _id: str = field(default="", init=False)
    _instances: list[str] = field(default_factory=list, init=False)

    def runs(self, began: float, ttl: float | None, on_expiry: str | None = None) -> "Job":
        self.replay.at(began, self._open, ttl and format_duration(ttl), on_expiry)
        self.replay.at(began, self._launch)
        self.replay.at(began - MINUTE, lambda: self._call(launch.up, _TOKEN, self._instances))
        return self

    def is_taken_down(self, at: float) -> None:
        """Its launcher cleans up and says so, just before the sweep at that time."""
        self.replay.at(at + _UNNOTICED, self._down)
        self.replay.sweep_at(at)

    def is_extended(self, at: float, by: str) -> "Job":
        self.replay.at(at, self._call, launch.extend, by, _TOKEN)
        return self

    def outlives_its_ttl(self, at: float, ttl: float, on_expiry: str | None = None) -> "Job":
        self.runs(at + _UNNOTICED + ttl, ttl, on_expiry)
        return self.is_swept(at)

    def loses_its_launcher(self, at: float) -> "Job":
        """The launcher dies between RunInstances and `up`."""
        self.replay.sweep_at(at + _UNNOTICED + _LEASE + 1)  # Or it would seem to die in an outage.
        self.replay.at(at + _UNNOTICED + _LEASE, self._open, "8h")
        self.replay.at(at + _UNNOTICED + _LEASE, self._launch, False)
        return self.is_swept(at)

    def falls_silent(self, at: float, after: float) -> "Job":
        """Of its heartbeats only the last is replayed, since no sweep comes between the others."""
        last = at + _UNNOTICED + _LEASE + terms.spare(_LEASE, Settings.grace)
        self.runs(last + after, ttl=None)
        self.replay.at(last, self._call, launch.renew, _TOKEN)
        return self.is_swept(at)

    def arrives_late(self, at: float) -> None:
        """The launch is given up and its intent closes. Then a retry gets its instances."""
        self.replay.at(at + 2 * MINUTE, self._open, "8h")
        self.is_taken_down(at)
        self.replay.at(at - _GRACE - 4 * MINUTE, self._launch, False)
        self.replay.sweep_at(at - _GRACE, at - _GRACE - 5 * MINUTE)

    def has_a_database(self, began: float) -> None:
        place = self.replay.place(self.region)
        self.replay.at(began, lambda: place.database(self.name, self._marked({"team": self.team})))

    def is_swept(self, at: float) -> "Job":
        self.replay.sweep_at(at, at - _GRACE)
        return self

    @property
    def _caller(self) -> Caller:
        role = "ci" if self.launcher == ACTIONS else self.team
        session = f"arn:aws:sts::{ACCOUNT}:assumed-role/{role}/{self.name}"
        return Caller(ACCOUNT, f"arn:aws:iam::{ACCOUNT}:role/{role}", session)

    def _open(self, ttl: str | None = None, on_expiry: str | None = None) -> None:
        says = "" if self.launcher == RAY else self.launcher  # Ray is known only by its tags.
        request = Request(
            self.name,
            _TOKEN,
            says,
            regions=[self.region],
            ttl=ttl,
            contact=self.team,
            on_expiry=on_expiry,
        )
        self._id = launch.open_intent(self.replay.services, self._caller, request).intent.id

    def _launch(self, in_full: bool = True) -> None:
        nodes = {
            SKYPILOT: account.skypilot(self.name, self.team, self.nodes, marked=in_full),
            RAY: account.ray(self.name, self.team, workers=self.nodes - 1),
        }.get(self.launcher, [account.named(self.name, self.team)] * self.nodes)
        place = self.replay.place(self.region)
        self._instances = place.instances(self.instance_type, list(map(self._marked, nodes)))

    def _call(self, operation: Callable[..., object], *arguments: object) -> None:
        operation(self.replay.services, self._caller, self._id, *arguments)

    def _down(self) -> None:
        if self._instances:
            self.replay.place(self.region).terminate(self._instances)
        self._call(launch.down)

    def _marked(self, tags: Tags) -> Tags:
        return {**tags, INTENT_TAG: self._id}
