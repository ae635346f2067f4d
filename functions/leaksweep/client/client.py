"""`Client`, which adds `with` blocks and failover to the single steps of `Api`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, Unpack

from leaksweep.client import inputs
from leaksweep.client.api import Api
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.client.launch import Launch
from leaksweep.domain.basics import names
from leaksweep.domain.basics.options import Duration, LaunchOptions
from leaksweep.domain.basics.text import printable

T = TypeVar("T")


class Client(Api):
    """A client of one leaksweep stack. It finds the stack when it is first used.

    Use `launch` for a cluster that should outlive your code, `lease` for one that should end with
    it, and `failover` to try several regions or zones in turn.
    """

    @contextmanager
    def launch(self, name: str, **options: Unpack[LaunchOptions]) -> Iterator[Launch]:
        """Open an intent for a cluster that stays up after the `with` block.

        Give either `ttl`, such as "8h", or `forever=True`. Inside the block, tag what you create
        with the help of the `Launch` that this yields.

        If the block exits cleanly, the cluster is recorded as up. If it raises, the cluster is torn
        down, unless it is protected or `reuse` found it already up, and the exception is raised
        again. If a teardown cannot be confirmed, `TeardownFailed` is raised instead. An exception
        does not show that the cluster is gone, so use `failover` to try somewhere else.
        """
        _require_lifetime(options)
        with Launch(self, self.open(name, **options)) as launch:
            yield launch

    @contextmanager
    def lease(self, name: str, **options: Unpack[LaunchOptions]) -> Iterator[Launch]:
        """Open an intent for a cluster that is torn down when the `with` block ends.

        If the process dies, its heartbeats stop and the sweeper tears the cluster down. The cluster
        stays if it is protected, or if `reuse` found it already up. It takes no `ttl` or `forever`.

        If the teardown cannot be confirmed, the block raises `TeardownFailed`.
        """
        given = inputs.in_json(options, LaunchOptions.__optional_keys__ - {"ttl", "forever"})
        with Launch(self, self.open(name, **given)) as launch:
            yield launch

    def failover(
        self,
        name: str,
        candidates: Iterable[str],
        provision: Callable[[Launch, str], T],
        *,
        retry_on: type[Exception] | tuple[type[Exception], ...] = Exception,
        **options: Unpack[LaunchOptions],
    ) -> T:
        """Try regions or zones in turn, and return the first result of `provision`.

        `provision(launch, candidate)` is called inside a `launch` block for each of `candidates`,
        such as "us-east-1a", with a new intent each time. If it raises one of `retry_on`, its
        instances are torn down, and the next candidate is tried only once they are all shutting
        down or terminated. It takes no `regions` or `reuse`.

        Any other exception, and any `LeaksweepError`, is raised at once. If the stack keeps the
        failed cluster, as it does a held one, that is `TeardownFailed`. If every candidate fails,
        the last error is raised, with the earlier ones added as notes.
        """
        left = [(each.strip().lower(), inputs.region_of(each)) for each in inputs.words(candidates)]
        if not left:
            raise InvalidInput("give at least one region or zone to try")
        _require_lifetime(options)
        given = inputs.in_json(options, LaunchOptions.__optional_keys__ - {"regions", "reuse"})
        earlier: list[str] = []
        while True:
            candidate, region = left.pop(0)
            try:
                opened = self.open(name, regions=[region], **given)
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

    @inputs.checking()
    def restore(
        self,
        cluster: str,
        *,
        ttl: Duration | None = None,
        forever: bool = False,
        disks_only: bool = False,
        instance_type: str | None = None,
        zone: str | None = None,
        subnet: str | None = None,
        regions: Iterable[str] = (),
        confirm: Callable[[dict[str, Any]], object] | None = None,
    ) -> dict[str, Any]:
        """Launch a terminated cluster again from its kept disks, as `leaksweep restore` does.

        Return the new intent, in which `restored` maps each old id to the new one, and `notes` says
        what could not come back. `confirm` is given the plan first, and raises to change nothing.
        """
        from leaksweep.restore.run import Restore

        lifetime = inputs.in_json({"ttl": ttl, "forever": forever}, {"ttl", "forever"})
        given = {"type": instance_type, "zone": zone, "subnet": subnet}
        changes = {key: value and value.strip().lower() for key, value in given.items()}
        if "" in changes.values() or (zone and subnet):
            raise InvalidInput("give at most one of a zone and a subnet, and no empty value")
        if disks_only and (ttl or forever or instance_type):
            raise InvalidInput("disks alone have no lifetime and no instance type")
        name, where = inputs.name(cluster), names.parse_regions(inputs.words(regions))
        return Restore(self, lifetime, disks_only, changes).run(name, where, confirm)


def _require_lifetime(options: LaunchOptions) -> None:
    if options.get("ttl") is None and not options.get("forever"):
        raise InvalidInput(
            "give a ttl or forever=True, or use `lease` for a cluster that ends with the block"
        )
