"""Follows whether leaksweep has stopped a running launch's cluster, and tells the user.

A stop breaks whatever runs on the cluster. The failure that follows must not tear the cluster down,
since its owner chose a stop in order to keep the disks.
"""

from collections.abc import Callable

from leaksweep.client.connection import View
from leaksweep.domain.resources import DOWN

_STOPPED = ("stopping", "stopped")


def may_stop(view: View) -> bool:
    """Tell whether the intent asked for a stop. An older stack has none of these fields."""
    return view.get("on_expiry") == "stop" or bool(view.get("idleness") or view.get("stop"))


def is_stopped(view: View) -> bool:
    """A heartbeat may have unparked the intent since, so the instances' states count too."""
    states = {each["state"] for each in view.get("instances", ())}.difference(DOWN)
    return bool(view.get("stop")) or (may_stop(view) and not states.isdisjoint(_STOPPED))


def left_alone(view: View) -> str:
    return (
        f"{view['name']} was not torn down, because it had been stopped and its disks may be "
        f"wanted. `leaksweep status {view['id']}` shows how long it is kept, and "
        f"`leaksweep down {view['id']}` tears it down"
    )


class StopWatch:
    """Reads each answer about one intent, and warns once of each note and each stop.

    Attributes:
        possible: Whether the intent asked for a stop, by the latest answer.
        happened: Whether any heartbeat was told of a stop.
    """

    def __init__(self, opened: View, warn: Callable[[str], object]) -> None:
        self.possible, self.happened = may_stop(opened), False
        self._warn = warn
        self._said: list[str] = []

    def read(self, view: View, heartbeat: bool = False) -> None:
        news = list(view.get("notes") or ())
        self.possible = may_stop(view)
        if stop := view.get("stop"):
            why = "it was idle" if stop["cause"] == "idle" else "its lifetime ran out"
            news.append(
                f"WARNING: leaksweep began to stop {view['name']} at {stop['since']}, because "
                f"{why}. See `leaksweep status {view['id']}`"
            )
        # The heartbeat that unparks an intent learns of the stop only from a note.
        self.happened |= heartbeat and self.possible and bool(news)
        for each in news:
            if each not in self._said:
                self._warn(each)
        self._said = news
