"""What really exists in one region of one account, and how it changes by itself."""

import heapq
import itertools

from tests.fakes.ec2.paging import Pages
from tests.fakes.ec2.resource import KINDS, MORE_KINDS, Resource
from tests.fakes.ec2.throttle import Buckets
from tests.fakes.errors import aws_error

_OWNER_TAGS = {
    "auto-scaling-group": "aws:autoscaling:groupName",
    "fleet": "aws:ec2:fleet-id",
    "spot-fleet-request": "aws:ec2spot:fleet-request-id",
}
_EC2_KINDS = KINDS | MORE_KINDS
_RESPAWNING = ("group", "maintain", "persistent")


class Region:
    """Methods take and return Resource objects. Their options are Resource's fields.

    A Resource shows the passing of time once anything here has been called: ask `state(id)` or
    `alive()` after moving the clock.
    """

    def __init__(self, account, name, number, clock, faults):
        self.account = account
        self.name = name
        self.faults = faults
        self.denied = False
        self.denied_services = set()
        self.has_hyperpod = True
        self.lacks = set()  # The kinds of SageMaker job that the region does not offer.
        self.default_vpc = False
        self.hides_managed = False  # The account's setting for managed resources.
        self.hides_managed_tags = False  # AWS does not say whether that setting covers tags.
        self.resources = {}
        self.watchers = []  # called with each resource as it stops being alive
        self.viewed_as_of = 0  # The moment that the last read showed.
        self.client_tokens = {}
        self.pages = Pages(faults)
        self.buckets = Buckets(clock, faults)
        self._clock = clock
        self._serials = itertools.count((number << 32) + 1)
        self._reservations = itertools.count((number << 32) + 1)
        self._timers = []
        self._timer_order = itertools.count()
        self._timer_time = None

    # Making things

    def create(self, kind, tags=None, *, born=None, lag=None, attached_to=None, **options):
        """Make a resource of any kind that has no method of its own below."""
        born = self.now() if born is None else born
        visible_at = born + (self.faults.lag if lag is None else lag)
        resource_id = f"{_EC2_KINDS[kind].prefix}-{next(self._serials):017x}"
        options.setdefault("name", f"name-of-{resource_id}")
        options.setdefault("state", _EC2_KINDS[kind].first_state)
        if kind == "auto-scaling-group":
            resource_id = options["name"]
        made = Resource(kind, resource_id, born, visible_at, tags=dict(tags or {}), **options)
        self.resources[made.id] = made
        if attached_to:
            made.attached_to, made.attached_at = attached_to, born
            attached_to.attachments += (made,)
        return made

    def create_by_arn(self, kind, arn, tags=None, *, born=None, **options):
        """Make a resource of another service. `arn` may have {name} and {serial} in it."""
        serial = f"{next(self._serials):016x}"
        name = options.setdefault("name", f"name-{serial}")
        service, _, rest = arn.format(name=name, serial=serial).partition(":")
        arn = f"arn:aws:{service}:{self.name}:{self.account}:{rest}"
        assert arn not in self.resources or self.resources[arn].ended is not None, arn
        born = self.now() if born is None else born
        made = Resource(kind, arn, born, born, "active", dict(tags or {}), **options)
        self.resources[arn] = made
        self._fill(made)
        return made

    def instance(self, tags=None, *, volume_tags=None, interface_tags=None, **options):
        """Launch an instance with its primary interface and root volume."""
        state = "pending" if self.faults.boot else "running"
        options = {"zone": f"{self.name}a", "type": "m5.large", "state": state, **options}
        instance = self.create("instance", tags, **options)
        instance.started = instance.born
        instance.reservation = instance.reservation or instance.id.replace("i-", "r-")
        for used in instance.uses:
            if used.kind == "launch-template":
                instance.tags["aws:ec2launchtemplate:id"] = used.id
        for kind, part_tags in (("network-interface", interface_tags), ("volume", volume_tags)):
            self.create(
                kind,
                part_tags,
                born=instance.born,
                lag=instance.visible_at - instance.born,
                attached_to=instance,
                vpc=instance.vpc,
                subnets=instance.subnets,
                address=instance.address,
                delete_on_termination=True,
            )
        if instance.state == "pending":
            self._after(self.faults.boot, self._finish_boot, instance)
        return instance

    def instances(self, count, tags=None, **options):
        """Launch instances as one call does, so that they share a reservation id."""
        options.setdefault("reservation", f"r-{next(self._reservations):016x}")
        return [self.instance(tags, **options) for _ in range(count)]

    def snapshot(self, volume, tags=None):
        """Begin a snapshot. It fails if its volume is deleted before it is done."""
        instance, faults = volume.attached_to, self.faults
        facts = {key: volume.facts[key] for key in ("Encrypted", "KmsKeyId") if key in volume.facts}
        running = bool(instance) and instance.state != "stopped"
        made = self.create(
            "snapshot", tags, state="pending", parent=volume, of_running=running, facts=facts
        )
        volume.children += (made,)
        self._after(faults.snapshot_takes, self._finish_snapshot, made)
        return made

    def _finish_snapshot(self, snapshot):
        if snapshot.ended is None:
            failed = snapshot.parent.ended or self.faults.strikes(self.faults.snapshot_fails)
            snapshot.change(self.now(), state="error" if failed else "completed")

    def group(self, tags=None, size=1, **options):
        """Make an Auto Scaling group. As for the next three, only `child_tags` reach instances."""
        return self._parent("auto-scaling-group", tags, size=size, type="group", **options)

    def fleet(self, tags=None, size=1, type="maintain", **options):
        return self._parent("fleet", tags, size=size, type=type, **options)

    def spot_fleet(self, tags=None, size=1, type="maintain", **options):
        return self._parent("spot-fleet-request", tags, size=size, type=type, **options)

    def spot_request(self, tags=None, size=1, type="persistent", **options):
        return self._parent("spot-instances-request", tags, size=size, type=type, **options)

    def _parent(self, kind, tags, **options):
        parent = self.create(kind, tags, **options)
        self._fill(parent, born=parent.born, lag=parent.visible_at - parent.born)
        return parent

    def _fill(self, parent, **options):
        tags = dict(parent.child_tags)
        if parent.kind in _OWNER_TAGS:
            tags[_OWNER_TAGS[parent.kind]] = parent.id
        while parent.alive and sum(child.alive for child in parent.children) < parent.size:
            child = self.instance(tags, parent=parent, uses=parent.uses, **options)
            parent.change(child.born, children=(*parent.children, child))

    # Changing things, with no check of permission, protection or use

    def tag(self, resource, tags):
        resource.change(self.now(), tags={**resource.tags, **tags})

    def untag(self, resource, key):
        resource.change(self.now(), tags={k: v for k, v in resource.tags.items() if k != key})

    def stop(self, instance):
        instance.change(self.now(), state="stopped")

    def stop_slowly(self, instance):
        """Stop as the API does. A group then replaces the member, unless it is in the warm pool."""
        instance.change(self.now(), state="stopping")
        self._after(self.faults.stopping, self._finish_stop, instance)

    def start(self, instance):
        """Start it, which moves its LaunchTime and not its interface's AttachTime."""
        state = "pending" if self.faults.boot else "running"
        instance.change(self.now(), state=state, started=self.now())
        if state == "pending":
            self._after(self.faults.boot, self._finish_boot, instance)

    def detach(self, resource):
        instance = resource.attached_to
        rest = tuple(other for other in instance.attachments if other is not resource)
        instance.change(self.now(), attachments=rest)
        resource.change(self.now(), attached_to=None)

    def terminate(self, instance):
        if not instance.alive:
            return
        self._notify(instance)
        instance.change(self.now(), state="shutting-down")
        self._after(self.faults.shutdown, self._finish_shutdown, instance)
        parent = instance.parent
        if parent and parent.type in _RESPAWNING:
            self._after(self.faults.respawn, self._fill, parent)
        elif parent and parent.alive and parent.kind == "spot-instances-request":
            parent.change(self.now(), state="closed", ended=self.now(), listed_after_end=True)

    def remove(self, resource, state=None):
        """Delete anything but an instance. Given a last state, it stays listed for a while."""
        self._notify(resource)
        if resource.attached_to:
            self.detach(resource)
        now = self.now()
        resource.change(now, state=state or "deleted", ended=now, listed_after_end=bool(state))

    def remove_group(self, group):
        self._notify(group)
        group.change(self.now(), state="deleting")
        for child in group.children:
            self.terminate(child)
        self._after(self.faults.shutdown, self.remove, group)

    def remove_slowly(self, resource, last_state=None):
        """Begin a delete that takes `delete_takes`. Nodes are drained for half of that."""
        self._notify(resource)
        resource.change(self.now(), state="deleting")
        self._after(resource.delete_takes / 2, self._end_nodes, resource)
        self._after(resource.delete_takes, lambda r: self._finish_delete(r, last_state), resource)

    def _end_nodes(self, resource):
        for child in resource.children:
            if child.kind == "instance":
                self.terminate(child)
            elif child.alive:
                self.remove_group(child)

    def _finish_delete(self, resource, last_state):
        if resource.delete_fails:
            resource.change(self.now(), state="delete-failed")
        elif last_state == "stopped":
            resource.change(self.now(), state="stopped")
        else:
            now, listed = self.now(), bool(last_state)
            resource.change(now, state=last_state or "deleted", ended=now, listed_after_end=listed)
            for part in resource.attachments:
                self.detach(part)
                if part.delete_on_termination:
                    part.change(now, state="deleted", ended=now)

    def remove_fleet(self, fleet, last_state, terminate):
        self.remove(fleet, f"{last_state}_{'terminating' if terminate else 'running'}")
        if terminate:
            for child in fleet.children:
                self.terminate(child)
            self._after(
                self.faults.shutdown, lambda f: f.change(self.now(), state=last_state), fleet
            )

    def _notify(self, resource):
        if resource.alive:
            for watcher in self.watchers:
                watcher(resource)

    def _finish_boot(self, instance):
        if instance.state == "pending":
            instance.change(self.now(), state="running")

    def _finish_stop(self, instance):
        if instance.state == "stopping":
            self.stop(instance)
            group = instance.parent
            if group and group.type == "group" and instance not in (group.warm or ()):
                self.terminate(instance)

    def _finish_shutdown(self, instance):
        instance.change(self.now(), state="terminated", ended=self.now(), listed_after_end=True)
        for part in instance.attachments:
            self.detach(part)
            if part.delete_on_termination:
                part.change(self.now(), state="deleted", ended=self.now())

    # The truth

    def state(self, resource_id):
        self.now()
        return self.resources[resource_id].state

    def alive(self, kind="instance"):
        """Return what still bills or could, of one kind or, given None, of all."""
        self.now()
        return [r for r in self.resources.values() if kind in (r.kind, None) and r.alive]

    def in_use(self, resource):
        if resource.attached_to:
            return True
        others = [r for r in self.resources.values() if r.ended is None and r is not resource]
        holders = (r for r in others if r.kind in ("instance", "network-interface"))
        return any(resource in r.uses for r in holders) or any(
            resource in r.ingress + r.egress for r in others
        )

    # What the API can see

    def admit(self, call):
        if self.denied or call.service in self.denied_services:
            code = "UnauthorizedOperation" if call.service == "ec2" else "AccessDenied"
            raise aws_error(code, "an explicit deny in a service control policy")
        self.buckets.admit(call)
        self.now()

    def known(self, kind, resource_id):
        """Return the resource if a write would find it, or raise that kind's NotFound."""
        resource = self.resources.get(resource_id)
        if resource is None or resource.kind != kind or not self._shows(resource, self.now()):
            raise aws_error(_EC2_KINDS[kind].not_found, f"The ID '{resource_id}' does not exist")
        return resource

    def view(self, kind=None):
        """Return what one read shows, which may be stale or empty."""
        faults = self.faults
        if faults.strikes(faults.empty_reads):
            return []
        time = self.now() - faults.stale_age * faults.strikes(faults.stale_reads)
        self.viewed_as_of = time
        versions = (r.as_of(time) for r in self.resources.values() if kind in (r.kind, None))
        return [version for version in versions if self._shows(version, time)]

    def shown_tags(self, resource):
        leave_after = self.faults.tags_leave_after
        if leave_after is None or resource.ended is None:
            return resource.tags
        return resource.tags if self.now() < resource.ended + leave_after else {}

    def _shows(self, resource, time):
        if resource.ended is None:
            return resource.visible_at <= time
        return resource.listed_after_end and time < resource.ended + self.faults.forget_after

    # Time

    def now(self):
        """Return the time, having first let everything happen that was due by then."""
        if self._timer_time is not None:
            return self._timer_time
        now = self._clock.now()
        while self._timers and self._timers[0][0] <= now:
            self._timer_time, _, action, resource = heapq.heappop(self._timers)
            action(resource)
            self._timer_time = None
        return now

    def _after(self, delay, action, resource):
        if delay:
            timer = (self.now() + delay, next(self._timer_order), action, resource)
            heapq.heappush(self._timers, timer)
        else:
            action(resource)
