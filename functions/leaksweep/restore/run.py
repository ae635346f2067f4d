"""One restore, from finding the snapshots to the new intent."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, product
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from leaksweep.client import inputs
from leaksweep.client.api import Api
from leaksweep.client.errors import Incomplete, InvalidInput, LeaksweepError, NotFound, Refused
from leaksweep.client.transport import credentials_of
from leaksweep.cloud import clock
from leaksweep.cloud.calls import CallFailed, Json, code_of, explain, tags_of
from leaksweep.cloud.clients import BotoClients
from leaksweep.domain.basics import names, options
from leaksweep.domain.basics.durations import MINUTE, parse_duration
from leaksweep.domain.basics.groups import grouped
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.replies import IntentView
from leaksweep.domain.basics.text import quoted, seconds, some, start_command, timestamp
from leaksweep.domain.basics.undo_tags import CLUSTER_TAG, SOURCE_TAG, UNDO_TAG
from leaksweep.domain.observe.launchers import CLUSTER_TAGS
from leaksweep.domain.observe.resources import DOWN, STOPPED
from leaksweep.restore import finding
from leaksweep.restore.finding import Source
from leaksweep.restore.launching import Launcher, digest, is_gone
from leaksweep.restore.planning import Planner, Step, described
from leaksweep.scan import prices
from leaksweep.scan.report import enabled_regions

Confirm = Callable[[Json], object] | None

_TTL = "8h"
_NO_ROOM = ("Insufficient", "Unsupported", "VcpuLimitExceeded")


class Restore:
    def __init__(self, api: Api, lifetime: Json, disks_only: bool, changes: Json) -> None:
        self._api, self._disks_only, self._changes = api, disks_only, changes
        self._lifetime = {"ttl": None, **lifetime} if any(lifetime.values()) else {}
        credentials_of(api.session)
        self._home = (api.session.get_config_variable("region") or "us-east-1").strip().lower()
        self._clients, self._clock = BotoClients(self._home, api.session), clock.SystemClock()
        self._notes: list[str] = []
        self._launchers: dict[str, Launcher] = {}

    def run(self, cluster: str, regions: Sequence[str], confirm: Confirm) -> Json:
        """With its regions given, a restore of disks alone needs no stack."""
        self._settings = {} if self._disks_only and regions else self._api.info()["settings"]
        sources, intent = self._find(cluster, regions), None
        old = sources[0].tags[UNDO_TAG]
        try:
            by_region = grouped(sources, lambda each: each.region)
            steps = [step for each in by_region.values() for step in self._plan(each)]
            todo = [step for step in steps if step.id not in self._back()]
            if not steps:
                why = " ".join(self._said())
                raise Refused(f"nothing can be restored. {why}", "not_restorable", old)
            intent, given = self._under_way(), self._options(sources[0])
            if todo and confirm:
                confirm(self._shown(todo, given, intent))
            if not self._disks_only:
                intent = self._intent(intent, sources, given)
                if todo or self._lifetime:
                    self._set_lifetime(intent, given["ttl"])
            for region, own in grouped(steps, lambda step: step.source.region).items():
                epoch = (old, intent and (intent["id"], intent["opened_at"]))
                self._launchers[region].run(own, intent["tags"] if intent else {}, epoch)
        except (BotoCoreError, ClientError, CallFailed) as error:
            raise self._failure(error, intent) from error
        return self._result(old, intent, repeated=not todo)

    def _find(self, cluster: str, regions: Sequence[str]) -> list[Source]:
        if not regions and (watched := self._settings["regions"]) == "all":
            regions = enabled_regions(self._clients, self._home)
        regions = regions or names.parse_regions([watched]) or [self._home]
        snapshots, unread = finding.listed(self._clients, regions)
        if ours := self._settings.get("deployment"):
            snapshots = [s for s in snapshots if names.deployment_of(s["Tags"][UNDO_TAG]) == ours]
        sources = finding.sources(snapshots, cluster, self._disks_only, self._notes)
        if unread and not sources:
            raise Incomplete(f"could not look for snapshots in {some(unread)}", "incomplete")
        self._notes += [f"Snapshots in {some(unread)} could not be read."] if unread else []
        known = self._api.find(cluster) if self._settings else None
        if known and not any(each["Tags"][UNDO_TAG] == known["id"] for each in snapshots):
            _refuse_if_stopped(known, sources)
        if not sources:
            about = f". {known['id']} is {known['state']}" if known else ""
            missing = f"{quoted(cluster)} has no kept disks in {some(regions)}"
            raise NotFound(f"{missing}{about}", "not_found")
        if lost := self._without_snapshots(sources, snapshots):
            self._notes.append(
                f"Left out, as no snapshot was found in {some(regions)}: {some(lost)}."
            )
        return sources

    def _without_snapshots(self, sources: Sequence[Source], snapshots: Sequence[Json]) -> list[str]:
        """Only its intent's record knows of such an instance."""
        intents = {source.tags[UNDO_TAG] for source in sources} if self._settings else ()
        nodes = (node for old in map(self._api.find, intents) if old for node in old["instances"])
        kept = {each["Tags"].get(SOURCE_TAG) for each in snapshots}
        return sorted({node["id"] for node in nodes if node["state"] in DOWN} - kept)

    def _plan(self, sources: Sequence[Source]) -> Iterator[Step]:
        region, ids = sources[0].region, [each.id for each in sources]
        if (zone := self._changes["zone"]) and (zone == region or inputs.region_of(zone) != region):
            raise InvalidInput(f"the snapshots are in {region}, and {zone} is no zone of it")
        ec2 = self._clients("ec2", region, None)
        launcher = self._launchers[region] = Launcher(ec2, self._clock, self._notes)
        launcher.look([v for each in sources for v in each.snapshots] if self._disks_only else ids)
        wanted = {"instance-id": ids, f"tag:{INTENT_TAG}": [sources[0].tags[UNDO_TAG]]}
        found = (each for pair in wanted.items() for each in described(ec2, "instances", *pair))
        if left := sorted({each["InstanceId"] for each in found if not is_gone(each)}):
            self._notes.append(f"{_start(left, region)}.")
        planner = Planner(ec2, sources, self._changes, self._notes)
        for source in (each for each in sources if each.id not in left):
            if self._disks_only or not source.recipe["instance"]:
                yield from planner.volumes(source)
            else:
                yield from planner.instance(source, launcher.back.get(source.id))

    def _back(self) -> dict[str, Json]:
        return {old: new for each in self._launchers.values() for old, new in each.back.items()}

    def _said(self) -> list[str]:
        return list(dict.fromkeys(self._notes))

    def _under_way(self) -> IntentView | None:
        """Return the intent of the instances that are back, which must not be about to go."""
        nodes = [each for each in self._back().values() if "InstanceId" in each]
        found = None
        for tag, own in grouped(nodes, lambda each: tags_of(each["Tags"]).get(INTENT_TAG)).items():
            if not (found := self._api.find(tag) if tag else None) or found["ended_at"]:
                region = inputs.region_of(own[0]["Placement"]["AvailabilityZone"])
                how = _start([each["Id"] for each in own], region)
                raise Refused(f"an earlier restore's intent is over. {how}", "exists", tag)
        return found

    def _options(self, source: Source) -> Any:
        given: Json = {"ttl": _TTL, **source.recipe["options"], "delete": source.recipe["delete"]}
        limit = options.parse_max_ttl(self._settings.get("max_ttl", ""))
        if parse_duration(given["ttl"]) > limit:
            given["ttl"] = options.format_or_forever(limit)
        return given | self._lifetime

    def _shown(self, steps: Sequence[Step], given: Json, intent: IntentView | None) -> Json:
        units = [step.units() for step in steps]
        keys = (key for each in units for key in each)
        known, _ = prices.look_up(self._clients, keys, prices.default_cache(), self._clock.now())
        items = [
            {
                "id": step.id,
                "type": step.request.get("InstanceType") or step.request["VolumeType"],
                "zone": step.zone,
                "gb": sum(disk["Size"] for disk in step.disks.values()),
                "as_of": timestamp(step.source.snapshots[min(step.disks)]["StartTime"].timestamp()),
                "usd_per_hour": known.hourly(each),
            }
            for step, each in zip(steps, units, strict=True)
        ]
        name, notes, ttl = _name(steps[0].source), self._said(), None
        if not self._disks_only:
            life = max(_length(given["ttl"]), self._time_left(intent) if intent else 0)
            ttl = options.format_or_forever(life)
            holder = None if intent else self._api.find(name)
            if holder and not holder["ended_at"] and _instances_of(holder):
                notes.append(f"{holder['id']} has the name {name} now, and stays as it is.")
        about = {"name": name, "restored_from": steps[0].source.tags[UNDO_TAG], "ttl": ttl}
        return about | {"items": items, "price_basis": known.basis, "notes": notes}

    def _intent(self, intent: IntentView | None, sources: list[Source], given: Any) -> IntentView:
        """It is up before anything is launched, so that no failure here can tear that down."""
        if intent is None:
            regions = sorted({each.region for each in sources})
            intent, token = self._open(sources[0], given | {"regions": regions})
            intent = self._api.up(intent["id"], token)
        if intent["name"] != _name(sources[0]):  # Its namesake's launcher would take these nodes.
            kept = (tags for each in sources for tags in each.recipe["tags"].values())
            for tags, key in product(kept, CLUSTER_TAGS):
                tags.pop(key, None)
        return intent

    def _time_left(self, intent: IntentView) -> float:
        expiry = intent["expires_at"]
        return (seconds(expiry) - self._clock.now()) // MINUTE * MINUTE if expiry else math.inf

    def _set_lifetime(self, intent: IntentView, ttl: str | None) -> None:
        """An earlier run may have given it another. What that brought back never goes sooner."""
        left, wanted = self._time_left(intent), _length(ttl)
        if left < wanted - 5 * MINUTE or (left > wanted and not self._back()):
            self._api.lifetime(intent["id"], ttl=ttl, forever=not ttl)

    def _open(self, source: Source, given: Any) -> tuple[IntentView, str]:
        """Every run tries the same tokens in turn, and so comes to the same live intent."""
        old, name, account = source.tags[UNDO_TAG], _name(source), self._api.info()["account"]
        choices = (name, f"{name[:100]}-restored-{old[-6:]}")
        id_for = partial(names.intent_id_for, self._settings["deployment"], account)
        for token in (digest(old, number) for number in count()):
            found = [view for each in choices if (view := self._api.find(id_for(each, token)))]
            if live := [view for view in found if not view["ended_at"]]:
                return live[0], token
            if not found:
                break
        try:
            return self._api.open(name, token=token, **given), token
        except Refused as refusal:
            self._notes.append(f"{refusal.intent_id} has the name {name}, so this is {choices[1]}.")
            return self._api.open(choices[1], token=token, **given), token

    def _failure(self, error: Exception, intent: IntentView | None) -> LeaksweepError:
        other = " with --type, --zone or --subnet" if code_of(error).startswith(_NO_ROOM) else ""
        back = some([each["Id"] for each in self._back().values()]) or "nothing"
        stays = f", or end it with `leaksweep down {intent['id']}`" if intent else ""
        message = f"{explain(error).rstrip('.')}. Back so far: {back}. Run this again{other}{stays}"
        message = " ".join([f"{message}.", *self._said()])  # A rerun does not find them all again.
        return LeaksweepError(message, "ec2", intent and intent["id"])

    def _result(self, old: str, intent: IntentView | None, repeated: bool) -> Json:
        restored = {source: each["Id"] for source, each in sorted(self._back().items())}
        if intent:
            with suppress(LeaksweepError):  # Otherwise the next sweep finds them.
                intent = self._api.status(intent["id"], refresh=True)
            if intent["ended_at"]:
                raise Refused("it was ended meanwhile: run this again", "ended", intent["id"])
        else:
            self._notes += (
                "A volume has no intent, and bills until you delete it: "
                f"`aws ec2 delete-volume --region {region} --volume-id ID`."
                for region in self._launchers
            )
        about = {"restored_from": old, "restored": restored, "repeated": repeated}
        return {**(intent or {}), **about, "notes": self._said()}


def _name(source: Source) -> str:
    return source.tags.get(CLUSTER_TAG, "restored")


def _length(ttl: str | None) -> float:
    return parse_duration(ttl) if ttl else math.inf


def _instances_of(intent: IntentView) -> list[Any]:
    return [each for each in intent["instances"] if each["state"] not in DOWN]


def _refuse_if_stopped(known: IntentView, older: Sequence[Source]) -> None:
    """It is parked, or its snapshots have not been asked for yet."""
    left = _instances_of(known)
    if left and (known["ended_at"] or all(each["state"] == STOPPED for each in left)):
        how = _start([each["id"] for each in left], left[0]["region"], bool(known["ended_at"]))
        other = f". To restore an earlier one, give {older[0].tags[UNDO_TAG]}" if older else ""
        raise Refused(how + other, "exists", known["id"])


def _start(ids: Sequence[str], region: str | None, ended: bool = True) -> str:
    how = f"`{start_command(region, ids[:50])}`" + (", and then `leaksweep adopt`" if ended else "")
    return f"Not restored, since it still exists: {some(ids)}. To keep it, run {how}"
