"""Tells a forked child whether its parent's `with` block is still running."""

import os
import selectors
from weakref import WeakSet

from leaksweep.tagger import processes


class Lifeline:
    """A pipe that only the parent can write to. Children see it close, even if the parent dies."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._session = os.getsid(0) if hasattr(os, "fork") else 0
        reading, writing = os.pipe()
        self._reading, self._writing = os.fdopen(reading, "rb", 0), os.fdopen(writing, "wb", 0)
        _all.add(self)

    def holds(self) -> bool:
        if os.getpid() == self._process:
            return not self._writing.closed
        try:
            with selectors.PollSelector() as selector:
                selector.register(self._reading, selectors.EVENT_READ)
                return not selector.select(0)
        except (OSError, ValueError):  # A daemon closes the files that it inherited.
            return False

    def in_job(self) -> bool:
        return os.getpid() == self._process or processes.belongs_to(self._session)

    def cut(self) -> None:
        self._writing.close()
        self._reading.close()


_all: WeakSet[Lifeline] = WeakSet()


def _let_go() -> None:
    for lifeline in _all:
        lifeline._writing.close()


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_let_go)
