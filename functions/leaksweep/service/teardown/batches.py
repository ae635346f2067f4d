"""Deletes or stops in batches. One bad id fails a whole batch, so a batch that fails is split."""

import hashlib
from collections import deque
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from leaksweep.cloud.calls import chunks, code_of, explain
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Deferred, DeleteFailed, Outcome, Progress
from leaksweep.domain.safety import Permit, StopPermit

T = TypeVar("T")
P = TypeVar("P", bound=Permit | StopPermit)
P_contra = TypeVar("P_contra", contravariant=True)

_SPLITS = 80  # The most calls spent on splitting single intents. EC2 allows a burst of 100.
_THROTTLED = "RequestLimitExceeded"
_PAUSES = (2, 4, 8, 16)

Batch = list[Sequence[P]]  # Grouped by intent.


class Sender(Protocol[P_contra]):
    batch_size: int
    allowance: int

    def advance_batch(self, region: Region, permits: Sequence[P_contra]) -> Progress: ...


class Batches(Generic[P]):
    """The batches of one kind in one region, during one attempt."""

    def __init__(self, driver: Sender[P], region: Region) -> None:
        self._driver, self._region = driver, region
        self._allowance, self._splits = driver.allowance, _SPLITS
        self._queue: deque[Batch[P]] = deque()
        self._outcomes: dict[str, Outcome] = {}

    def send(self, intents: Sequence[Sequence[P]]) -> dict[str, Outcome]:
        """Take each intent's permits, and return the outcome for each resource."""
        self._queue.extend(self._pack(intents))
        while self._queue:
            self._send_batch(self._queue.popleft())
        return self._outcomes

    def _pack(self, intents: Sequence[Sequence[P]]) -> list[Batch[P]]:
        """Pack small clusters first. Each attempt shuffles the ids, so splits fall differently."""
        salt, size = self._region.clock.now(), self._driver.batch_size

        def shuffled(permit: P) -> bytes:
            return hashlib.sha256(f"{salt}{permit.resource.id}".encode()).digest()

        batches: list[Batch[P]] = []
        for permits in sorted(intents, key=len):
            for part in chunks(sorted(permits, key=shuffled), size):
                if not batches or sum(map(len, batches[-1])) + len(part) > size:
                    batches.append([])
                batches[-1].append(part)
        return batches

    def _send_batch(self, batch: Batch[P]) -> None:
        permits = [permit for part in batch for permit in part]
        ids = [permit.resource.id for permit in permits]
        if self._region.expired or len(ids) > self._allowance:
            self._outcomes |= {each: Deferred() for each in ids if each not in self._outcomes}
            return
        try:
            self._outcomes |= dict.fromkeys(ids, self._advance(permits))
        except Exception as error:
            self._outcomes |= dict.fromkeys(ids, DeleteFailed(explain(error)))
            # Smaller batches would not help against a timeout or throttling.
            if code_of(error) not in ("", _THROTTLED) and len(ids) > 1:
                self._split(batch)
        else:
            self._allowance -= len(ids)

    def _split(self, batch: Batch[P]) -> None:
        """Separate the intents first, so that one which is stuck holds up no other (P8)."""
        if len(batch) > 1:
            self._queue.extendleft(reversed(_halves(batch)))
        elif self._splits > 0:
            self._splits -= 2
            self._queue.extend([half] for half in _halves(list(batch[0])))

    def _advance(self, permits: Sequence[P]) -> Progress:
        """While EC2 throttles the call, pause and send it again."""
        clock = self._region.clock
        for pause in _PAUSES:
            try:
                return self._driver.advance_batch(self._region, permits)
            except Exception as error:
                if code_of(error) != _THROTTLED or clock.now() + pause >= self._region.deadline:
                    raise
            clock.sleep(pause)
        return self._driver.advance_batch(self._region, permits)


def _halves(items: list[T]) -> list[list[T]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]
