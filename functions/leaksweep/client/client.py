"""`Client`, which adds `with` blocks and failover to the single steps of `Api`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from leaksweep.client import inputs
from leaksweep.client.api import Api
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.client.inputs import Duration
from leaksweep.client.launch import Launch
from leaksweep.domain.basics.text import printable

T = TypeVar("T")


class Client(Api):
    """A client of one leaksweep stack. It finds the stack when it is first used.

    Use `launch` for a cluster that should outlive your code, `lease` for one that should end with
    it, and `failover` to try several regions or zones in turn.
    """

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
        lease: Duration | None = None,
        on_expiry: str | None = None,
        keep_stopped: Duration | None = None,
        idle: Duration | None = None,
    ) -> Iterator[Launch]:
        """Open an intent for a cluster that stays up after the `with` block.

        Give either `ttl`, such as "8h", or `forever=True`. `open` describes the arguments. Inside
        the block, tag what you create with the help of the `Launch` that this yields.

        If the block exits cleanly, the cluster is recorded as up. If it raises, the cluster is torn
        down, unless it is protected or `reuse` found it already up, and the exception is raised
        again. If a teardown cannot be confirmed, `TeardownFailed` is raised instead. An exception
        does not show that the cluster is gone, so use `failover` to try somewhere else.
        """
        _require_lifetime(ttl, forever)
        opened = self.open(
            name,
            regions=regions,
            ttl=ttl,
            forever=forever,
            nodes=nodes,
            reuse=reuse,
            contact=contact,
            delete=delete,
            lease=lease,
            on_expiry=on_expiry,
            keep_stopped=keep_stopped,
            idle=idle,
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
        lease: Duration | None = None,
        on_expiry: str | None = None,
        keep_stopped: Duration | None = None,
        idle: Duration | None = None,
    ) -> Iterator[Launch]:
        """Open an intent for a cluster that is torn down when the `with` block ends.

        If the process dies, its heartbeats stop and the sweeper tears the cluster down. The cluster
        stays if it is protected, or if `reuse` found it already up. `open` describes the arguments.

        If the teardown cannot be confirmed, the block raises `TeardownFailed`.
        """
        opened = self.open(
            name,
            regions=regions,
            nodes=nodes,
            reuse=reuse,
            contact=contact,
            delete=delete,
            lease=lease,
            on_expiry=on_expiry,
            keep_stopped=keep_stopped,
            idle=idle,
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
        lease: Duration | None = None,
        on_expiry: str | None = None,
        keep_stopped: Duration | None = None,
        idle: Duration | None = None,
    ) -> T:
        """Try regions or zones in turn, and return the first result of `provision`.

        `provision(launch, candidate)` is called inside a `launch` block for each of `candidates`,
        such as "us-east-1a", with a new intent each time. If it raises one of `retry_on`, its
        instances are torn down, and the next candidate is tried only once they are all shutting
        down or terminated.

        Any other exception, and any `LeaksweepError`, is raised at once. If the stack keeps the
        failed cluster, as it does a held one, that is `TeardownFailed`. If every candidate fails,
        the last error is raised, with the earlier ones added as notes.
        """
        left = [(each.strip().lower(), inputs.region_of(each)) for each in inputs.words(candidates)]
        if not left:
            raise InvalidInput("give at least one region or zone to try")
        _require_lifetime(ttl, forever)
        delete = inputs.words(delete)
        earlier: list[str] = []
        while True:
            candidate, region = left.pop(0)
            try:
                opened = self.open(
                    name,
                    regions=[region],
                    ttl=ttl,
                    forever=forever,
                    nodes=nodes,
                    contact=contact,
                    delete=delete,
                    lease=lease,
                    on_expiry=on_expiry,
                    keep_stopped=keep_stopped,
                    idle=idle,
                )
                with Launch(self, opened, failover=True) as launch:
                    return provision(launch, candidate)
            except Exception as error:
                # Never go on after a LeaksweepError. It may mean that instances still run, that
                # the name is taken, or that a successful launch was not recorded.
                final = isinstance(error, LeaksweepError)
                if final or not (left and isinstance(error, retry_on)):
                    for note in earlier:
                        error.add_note(note)
                    raise
                earlier.append(printable(f"{candidate} had failed first, with {error!r}", 400))


def _require_lifetime(ttl: Duration | None, forever: bool) -> None:
    if ttl is None and not forever:
        raise InvalidInput(
            "give a ttl or forever=True, or use `lease` for a cluster that ends with the block"
        )
