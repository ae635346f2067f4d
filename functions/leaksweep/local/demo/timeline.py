"""What one scene saw happen, in order, and what it then checked."""

import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from leaksweep.cloud.calls import Json

PATIENCE = 60  # Seconds for one step. Only a demo that has gone wrong waits this long.


@dataclass(frozen=True)
class Entry:
    seconds: float
    actor: str
    text: str
    event: Json | None = None


@dataclass(frozen=True)
class Check:
    source: str
    subject: str
    expected: str
    found: str

    @property
    def ok(self) -> bool:
        return self.found == self.expected


class Timeline:
    def __init__(self, title: str) -> None:
        self.title = title
        self.entries: list[Entry] = []
        self.checks: list[Check] = []
        self._began = time.monotonic()
        self._changed = threading.Condition()
        self._over = False

    def say(self, actor: str, text: str, event: Json | None = None) -> None:
        with self._changed:
            if not self._over:
                self.entries.append(
                    Entry(round(time.monotonic() - self._began, 1), actor, text, event)
                )
                self._changed.notify_all()

    def hear(self, event: Json) -> None:
        self.say("SNS", f"{event['kind']}: {event['reason']}", event)

    def check(self, source: str, subject: str, expected: object, found: object) -> None:
        if not self._over:
            self.checks.append(Check(source, subject, str(expected), str(found)))

    def events(self, kind: str) -> list[Json]:
        """Return each once, since delivery is at least once."""
        heard = {e.event["id"]: e.event for e in list(self.entries) if e.event}
        return [event for event in heard.values() if event["kind"] == kind]

    def wait_for(self, kind: str) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self.events(kind), PATIENCE):
                raise TimeoutError(f"no {kind} event came in {PATIENCE}s")

    def end(self) -> None:
        with self._changed:
            self._over = True
            self._changed.notify_all()

    def wait_until_over(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._over)

    def follow(self) -> Iterator[Entry]:
        """Yield each entry as it comes, until the scene is over."""
        for position in itertools.count():
            with self._changed:
                while position == len(self.entries):
                    if self._over:
                        return
                    self._changed.wait()
            yield self.entries[position]
