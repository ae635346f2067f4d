"""The client that launchers use."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from leaksweep.client import inputs
from leaksweep.client.api import Api
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.client.inputs import Duration
from leaksweep.client.launch import Launch
from leaksweep.domain.text import printable

T = TypeVar("T")


class Client(Api):
    """Talks to one leaksweep stack, which it finds on first use."""

    @contextmanager
    def launch(
        self,
        name: str,
        *,
        regions: Iterable[str] = (),
        ttl: Duration | None = None,
        forever: bool = False,
        nodes: int | None = None,
        reuse: bool = False,
        contact: str = "",
        delete: Iterable[str] = (),
    ) -> Iterator[Launch]:
        """Launch a cluster that outlives the block.

        A clean exit records `up`. An exception tears down what was launched and is raised again,
        or gives way to `TeardownFailed` if something may still run.
        """
        if ttl is None and not forever:
            raise InvalidInput(
                "give a ttl or forever=True, or use `lease` for a cluster that ends with the block"
            )
        opened = self.open(
            name,
            regions=regions,
            ttl=ttl,
            forever=forever,
            nodes=nodes,
            reuse=reuse,
            contact=contact,
            delete=delete,
        )
        with Launch(self, opened) as launch:
            yield launch

    @contextmanager
    def lease(
        self,
        name: str,
        *,
        regions: Iterable[str] = (),
        nodes: int | None = None,
        reuse: bool = False,
        contact: str = "",
        delete: Iterable[str] = (),
    ) -> Iterator[Launch]:
        """Launch a cluster that ends with the block, or with the process.

        One that was merely joined, or that a person holds, stays up.
        """
        opened = self.open(
            name, regions=regions, nodes=nodes, reuse=reuse, contact=contact, delete=delete
        )
        with Launch(self, opened) as launch:
            yield launch

    def failover(
        self,
        name: str,
        candidates: Iterable[str],
        provision: Callable[[Launch, str], T],
        *,
        ttl: Duration | None = None,
        forever: bool = False,
        nodes: int | None = None,
        contact: str = "",
        delete: Iterable[str] = (),
        retry_on: type[Exception] | tuple[type[Exception], ...] = Exception,
    ) -> T:
        """Call `provision(launch, candidate)` for each region or zone until one returns.

        Each try has an intent of its own, and the next starts only once the gate is open. If all
        fail, the last error is raised, with the others as its notes.
        """
        left = [(each.strip().lower(), inputs.region_of(each)) for each in inputs.words(candidates)]
        if not left:
            raise InvalidInput("give at least one region or zone to try")
        delete = inputs.words(delete)
        earlier: list[str] = []
        while True:
            candidate, region = left.pop(0)
            try:
                with self.launch(
                    name,
                    regions=[region],
                    ttl=ttl,
                    forever=forever,
                    nodes=nodes,
                    contact=contact,
                    delete=delete,
                ) as launch:
                    return provision(launch, candidate)
            except Exception as error:
                # Our own errors say that the gate is shut, the name taken, or `up` not recorded.
                if isinstance(error, LeaksweepError) or not (left and isinstance(error, retry_on)):
                    for note in earlier:
                        error.add_note(note)
                    raise
                earlier.append(printable(f"{candidate} had failed first, with {error!r}", 400))
