"""Works out the requests that bring one region's sources back. Nothing here changes anything."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from leaksweep.client.errors import InvalidInput
from leaksweep.cloud.calls import FILTER_VALUES, Json, chunks, every, filters
from leaksweep.cloud.kinds.volume import billed_units
from leaksweep.domain.basics.names import INTENT_TAG
from leaksweep.domain.basics.text import some
from leaksweep.domain.record import node_managers
from leaksweep.restore.finding import RESTORED_TAG, Source

_NOT_COPIED = ("aws:", "elasticbeanstalk:", "leaksweep-ttl", INTENT_TAG, RESTORED_TAG)
_METADATA = "HttpEndpoint HttpProtocolIpv6 HttpPutResponseHopLimit HttpTokens InstanceMetadataTags"


@dataclass
class Step:
    """One instance or volume to make."""

    id: str  # Of the one whose place it takes.
    source: Source
    zone: str
    request: Json  # For RunInstances or CreateVolume, without tags and token.
    disks: dict[str, Json]  # Those that it makes, by their old ids.
    vpc: str = ""
    attach: list[Json] = field(default_factory=list)  # The volumes that outlived it.

    def units(self) -> dict[str, float]:
        """Return what it bills for, by the keys of their prices."""
        total = Counter([self.request["InstanceType"]] if self.vpc else [])
        for disk in self.disks.values():
            total.update(billed_units(disk))
        return {f"{self.source.region}/{key}": number for key, number in total.items()}

    def tags(self, old: str) -> dict[str, str]:
        """Return an old resource's tags, without those by which something would claim it."""
        return {
            key: value
            for key, value in self.source.recipe["tags"].get(old, {}).items()
            if not (key.startswith(_NOT_COPIED) or node_managers.claims(key, value))
        }


def described(ec2: Any, what: str, name: str, values: Sequence[str]) -> Iterator[Json]:
    """Yield the "instances" or "volumes" that match a filter."""
    for chunk in chunks(values, FILTER_VALUES):
        key = "Volumes" if what == "volumes" else "Reservations"
        for each in every(ec2, f"describe_{what}", key, Filters=filters({name: chunk})):
            yield from each.get("Instances", [each])


def only(item: Mapping[str, Any], fields: str) -> Json:
    return {name: item[name] for name in fields.split() if item.get(name) not in (None, "")}


def _ebs(source: Source, volume: str) -> Json:
    """EC2 describes the IOPS of every type, but takes them only for some."""
    disk, snapshot = source.recipe["disks"][volume], source.snapshots[volume]
    family = disk["VolumeType"][:3]  # A gp3a is tuned as a gp3 is.
    tuning = {"gp3": "Iops Throughput", "io1": "Iops", "io2": "Iops"}.get(family, "")
    key = "Encrypted KmsKeyId" if snapshot.get("Encrypted") else ""
    return only(disk, f"VolumeType {tuning}") | only(snapshot, f"SnapshotId {key}")


class Planner:
    def __init__(
        self, ec2: Any, sources: Sequence[Source], changes: Json, notes: list[str]
    ) -> None:
        """`changes` may have another `type`, `zone` or `subnet`."""
        self._changes, self._say = changes, notes.append
        ids = [volume for each in sources for volume in each.recipe["disks"]]
        self._volumes = {v["VolumeId"]: v for v in described(ec2, "volumes", "volume-id", ids)}

        @cache
        def matching(what: str, name: str, value: str) -> list[Json]:
            reply = getattr(ec2, f"describe_{what}")(Filters=filters({name: [value]}))
            return list(reply[what.title().replace("_", "")])

        self._matching = matching

    def volumes(self, source: Source) -> Iterator[Step]:
        for volume in source.snapshots:
            disk = source.recipe["disks"][volume]
            if self._volumes.get(volume, {}).get("State") in ("available", "in-use"):
                self._say(f"{volume} still exists, so it is not made again.")
                continue
            zone = self._subnet("")["AvailabilityZone"] if self._changes["subnet"] else None
            if not (zone := zone or self._changes["zone"] or disk.get("AvailabilityZone")):
                raise InvalidInput(f"the zone of {volume} is unknown: give --zone")
            request = _ebs(source, volume) | {"Size": disk["Size"], "AvailabilityZone": zone}
            yield Step(volume, source, zone, request, {volume: disk})

    def instance(self, source: Source, back: Json | None) -> Iterator[Step]:
        """Yield nothing if it cannot boot. One that is `back` may still lack volumes and tags."""
        old, disks = source.recipe["instance"], source.recipe["disks"]
        roots = {v for v, disk in disks.items() if disk["DeviceName"] == old["RootDeviceName"]}
        if back:
            step = Step(source.id, source, back["Placement"]["AvailabilityZone"], {}, {})
        elif source.pending or not roots & source.snapshots.keys():
            later = "run this again once its snapshots are completed"
            why = later if source.pending else "its root disk is lost. --disks-only gives the rest"
            self._say(f"{source.id} is not restored: {why}.")
            return
        else:
            step = self._machine(source)
        used = {each["DeviceName"] for each in (back or {}).get("BlockDeviceMappings", ())}
        for volume, disk in disks.items():
            now, kept = self._volumes.get(volume, {}), volume in source.snapshots
            free = (now.get("State"), now.get("AvailabilityZone")) == ("available", step.zone)
            doomed = kept and (disk["DeleteOnTermination"] or "volumes" in source.recipe["delete"])
            if free and not (doomed or volume in roots or disk["DeviceName"] in used):
                step.attach.append(now | {"Device": disk["DeviceName"]})
            elif kept:
                step.disks[volume] = disk
                if now.get("State") == "available" and not doomed:
                    self._say(f"{volume} still exists and bills. {source.id} gets a copy of it.")
            elif disk["DeviceName"] not in used:
                why = f"is not free in {step.zone}" if now else "is gone, and has no snapshot"
                self._say(f"{source.id} comes back without {disk['DeviceName']}: {volume} {why}.")
        step.request["BlockDeviceMappings"] = [
            {
                "DeviceName": disk["DeviceName"],
                "Ebs": _ebs(source, v)
                | only(disk, "DeleteOnTermination")
                | {"VolumeSize": disk["Size"]},
            }
            for v, disk in sorted(step.disks.items(), key=lambda each: each[0] not in roots)
        ]
        yield step

    def _machine(self, source: Source) -> Step:
        old = source.recipe["instance"]
        request = only(old, "InstanceType EbsOptimized KeyName")
        cards = sorted(old["NetworkInterfaces"], key=lambda each: each["DeviceIndex"])
        if (name := self._changes["type"]) and name != old["InstanceType"]:
            cards = self._fitting(name, old, cards)
            request |= {"InstanceType": name, "EbsOptimized": False}
        subnet = self._subnet(cards[0].get("SubnetId", ""))
        request["NetworkInterfaces"] = [self._interface(each) for each in cards]
        if not cards[1:]:  # EC2 gives no public address to an instance with several interfaces.
            request["NetworkInterfaces"][0]["AssociatePublicIpAddress"] = bool(old.get("Public"))
        if (key := old.get("KeyName")) and not self._matching("key_pairs", "key-name", key):
            self._say(
                f"The key pair {request.pop('KeyName')} is gone. Keys on the disk still work."
            )
        zone, was = subnet["AvailabilityZone"], old["Placement"]
        request["Placement"] = only(was, "Tenancy") | {"AvailabilityZone": zone}
        if group := was.get("GroupName"):
            if zone == was["AvailabilityZone"] and self._matching(
                "placement_groups", "group-name", group
            ):
                request["Placement"] |= only(was, "GroupName PartitionNumber")
            else:
                self._say(
                    f"The placement group {group} is gone or in another zone, and is left out."
                )
        request["MetadataOptions"] = only(old.get("MetadataOptions", {}), _METADATA)
        if profile := old.get("IamInstanceProfile"):
            request["IamInstanceProfile"] = only(profile, "Arn")
        for loss in _losses(source, public=not cards[1:]):
            self._say(loss)
        return Step(source.id, source, zone, request, {}, subnet["VpcId"])

    def _fitting(self, name: str, old: Json, cards: list[Json]) -> list[Json]:
        """Check another instance type, and return the interfaces that it can have."""
        found = self._matching("instance_types", "instance-type", name)
        if (
            not found
            or old["Architecture"] not in found[0]["ProcessorInfo"]["SupportedArchitectures"]
        ):
            raise InvalidInput(f"--type {name} is no {old['Architecture']} type of this region")
        network, fitting = found[0]["NetworkInfo"], []
        for card in cards:
            if card.get("NetworkCardIndex", 0) < network.get("MaximumNetworkCards", 1):
                if network.get("EfaSupported") or not _is_efa(card):
                    fitting.append(card)
                elif card["InterfaceType"] == "efa":
                    fitting.append(card | {"InterfaceType": "interface"})
        if fitting != cards:
            self._say(f"A {name} lacks EFA or network cards, so not every interface is as it was.")
        return fitting

    def _subnet(self, old: str) -> Json:
        wanted, zone = self._changes["subnet"] or old, self._changes["zone"]
        if not (found := self._matching("subnets", "subnet-id", wanted)):
            raise InvalidInput(f"the subnet {wanted} does not exist: give another with --subnet")
        if zone and zone != found[0]["AvailabilityZone"]:
            others = self._matching("subnets", "vpc-id", vpc := found[0]["VpcId"])
            found = [each for each in others if each["AvailabilityZone"] == zone]
            if len(found) != 1:  # They may differ in what can reach them.
                choice = some([each["SubnetId"] for each in found]) or "no subnet"
                raise InvalidInput(f"{vpc} has {choice} in {zone}: give --subnet instead")
        return found[0]

    def _interface(self, old: Json) -> Json:
        """An interface whose `Groups` is empty gets a closed group at launch, never the default."""
        subnet, groups = self._subnet(old.get("SubnetId", "")), []
        for group in (each["GroupId"] for each in old.get("Groups", ())):
            found = self._matching("security_groups", "group-id", group)
            if found and found[0]["VpcId"] == subnet["VpcId"]:
                groups.append(group)
            else:
                self._say(f"The security group {group} is gone or in another VPC, and is left out.")
        efa = "InterfaceType" if _is_efa(old) else ""
        fixed = {"SubnetId": subnet["SubnetId"], "Groups": groups, "DeleteOnTermination": True}
        return only(old, f"DeviceIndex NetworkCardIndex {efa}") | fixed


def _is_efa(card: Json) -> bool:
    return card.get("InterfaceType") in ("efa", "efa-only")


def _losses(source: Source, public: bool) -> Iterator[str]:
    old = source.recipe["instance"]
    yield "Memory, local disks and user data were not kept, and the IP addresses are new."
    if market := old.get("InstanceLifecycle"):
        yield f"What was a {market} instance comes back on demand."
    if (platform := old.get("PlatformDetails", "Linux/UNIX")) != "Linux/UNIX":
        yield f"An image that is made from a snapshot may lack the licence code of {platform}."
    if old.get("Public") and not public:
        yield f"{source.id} has several interfaces, so only an Elastic IP can make it public again."
    if not all(each.get("SourceDestCheck", True) for each in old["NetworkInterfaces"]):
        yield f"{source.id} comes back with its source and destination check on."
    if host := old["Placement"].get("HostId"):
        yield f"{source.id} ran on {host}, and now needs a host that has auto-placement."
    if source.recipe["tags"].keys() < {source.id, *source.recipe["disks"]}:
        yield f"{source.id} and its disks had too many tags for all of them to be kept."
