"""EC2's describe calls."""

from operator import attrgetter, itemgetter

from tests.fakes.ec2 import filters, instance_types, shapes
from tests.fakes.ec2.resource import KINDS, MORE_KINDS
from tests.fakes.errors import aws_error

_ID, _STATE, _NAME = attrgetter("id"), attrgetter("state"), attrgetter("name")
_TAG_FIELDS = {
    "key": itemgetter("Key"),
    "value": itemgetter("Value"),
    "resource-type": itemgetter("ResourceType"),
    "resource-id": itemgetter("ResourceId"),
}
_INSTANCE_FIELDS = {
    "instance-id": _ID,
    "instance-state-name": _STATE,
    "availability-zone": attrgetter("zone"),
    "client-token": attrgetter("client_token"),
    "spot-instance-request-id": lambda r: r.parent and r.parent.id,
    "instance.group-id": lambda r: [used.id for used in r.uses],
    "key-name": lambda r: [used.name for used in r.uses if used.kind == "key-pair"],
    "placement-group-name": lambda r: [u.name for u in r.uses if u.kind == "placement-group"],
    "reservation-id": attrgetter("reservation"),
    "capacity-reservation-id": lambda r: [u.id for u in r.uses if r.state == "running"],
    "capacity-reservation-specification.capacity-reservation-target.capacity-reservation-id": (
        lambda r: [used.id for used in r.uses]
    ),
}
_CAN_BE_HIDDEN = ("instance", "launch-template", "network-interface", "volume")


def _describe(
    kind, id_list, reply_key, shape, fields, *, by_tag=True, page=(5, 1000), tags_key="Tags"
):
    """Make a describe call. `page` is the range of MaxResults, or None if there are no pages."""

    def describe(self, **request):
        def read():
            found = self._select(kind, request, id_list, fields, by_tag)
            return [self._tagged(shape(r), r, tags_key) for r in found]

        if page is None:
            return {reply_key: read()}
        return self._page(request, reply_key, read, page)

    return describe


class Reads:
    def describe_regions(self, **request):
        return {"Regions": [{"RegionName": name} for name in self._enabled_regions]}

    def describe_tags(self, **request):
        def read():
            wanted = filters.predicate(request.get("Filters", ()), _TAG_FIELDS)
            rows = (
                {"ResourceId": r.id, "ResourceType": r.kind, "Key": key, "Value": value}
                for r in self._region.view()
                if r.tags and r.kind != "auto-scaling-group" and not r.id.startswith("arn:")
                if not (r.managed_by and self._region.hides_managed_tags)
                for key, value in self._region.shown_tags(r).items()
            )
            return list(filter(wanted, rows))

        return self._page(request, "Tags", read)

    def describe_instances(self, **request):
        def read():
            found = self._select("instance", request, "InstanceIds", _INSTANCE_FIELDS)
            return [
                {
                    "OwnerId": self._region.account,
                    "ReservationId": r.reservation,
                    "Instances": [self._tagged(shapes.instance(r), r)],
                }
                for r in found
            ]

        return self._page(request, "Reservations", read)

    def describe_instance_status(self, IncludeAllInstances=False, **request):
        def read():
            fields = {"instance-state-name": _STATE}
            found = self._select("instance", request, "InstanceIds", fields, by_tag=False)
            shown = (r for r in found if IncludeAllInstances or r.state == "running")
            return list(map(shapes.instance_status, shown))

        if len(request.get("InstanceIds", ())) > 100:
            raise aws_error("InvalidParameterValue", "at most 100 instance ids")
        return self._page(request, "InstanceStatuses", read)

    def describe_instance_types(self, InstanceTypes=(), **request):
        def read():
            wanted = filters.predicate(request.get("Filters", ()), {"instance-type": str})
            names = filter(wanted, InstanceTypes or instance_types.TYPES)
            return list(map(instance_types.shape, names))

        if unknown := set(InstanceTypes) - set(instance_types.TYPES):
            raise aws_error("InvalidInstanceType", f"{min(unknown)} does not exist")
        return self._page(request, "InstanceTypes", read, (5, 100))

    def describe_fleets(self, **request):
        def read():
            fields = {"fleet-state": _STATE, "type": attrgetter("type")}
            found = self._select("fleet", request, "FleetIds", fields, by_tag=False)
            shown = (r for r in found if r.type != "instant" or "FleetIds" in request)
            return [self._tagged(shapes.fleet(r), r) for r in shown]

        return self._page(request, "Fleets", read, (1, 1000))

    def describe_fleet_instances(self, FleetId, **request):
        fleet = self._region.known("fleet", FleetId)
        if fleet.type == "instant":
            raise aws_error("Unsupported", "use DescribeFleets for a fleet of type instant")
        return {"FleetId": FleetId, **self._children(fleet, request)}

    def describe_spot_fleet_instances(self, SpotFleetRequestId, **request):
        fleet = self._region.known("spot-fleet-request", SpotFleetRequestId)
        return {"SpotFleetRequestId": SpotFleetRequestId, **self._children(fleet, request)}

    def describe_launch_template_versions(self, Versions, **request):
        def number(template, version):
            aliases = {"$Default": template.default_version, "$Latest": latest(template)}
            return aliases.get(version) or int(version)

        def latest(template):
            return 1 + len(template.later_versions)

        def read():
            found = list(self._select("launch-template", request, "", {}))
            if named := request.get("LaunchTemplateId") or request.get("LaunchTemplateName"):
                found = [r for r in found if named in (r.id, r.name)]
                if not found:
                    raise aws_error(KINDS["launch-template"].not_found)
            elif set(Versions) - {"$Default", "$Latest"}:
                raise aws_error("InvalidParameterValue", "a number needs a template")
            if any(number(r, version) > latest(r) for r in found for version in Versions):
                raise aws_error("InvalidLaunchTemplateId.VersionNotFound")
            return [shapes.template_version(r, number(r, v)) for r in found for v in Versions]

        return self._page(request, "LaunchTemplateVersions", read, (1, 200))

    describe_spot_fleet_requests = _describe(
        "spot-fleet-request",
        "SpotFleetRequestIds",
        "SpotFleetRequestConfigs",
        shapes.spot_fleet,
        {},
        by_tag=False,
    )
    describe_spot_instance_requests = _describe(
        "spot-instances-request",
        "SpotInstanceRequestIds",
        "SpotInstanceRequests",
        shapes.spot_request,
        {"spot-instance-request-id": _ID, "state": lambda r: shapes.spot_request(r)["State"]},
    )
    describe_capacity_reservations = _describe(
        "capacity-reservation",
        "CapacityReservationIds",
        "CapacityReservations",
        shapes.capacity_reservation,
        {"state": _STATE},
        by_tag=False,
        page=(1, 1000),
    )
    describe_volumes = _describe(
        "volume",
        "VolumeIds",
        "Volumes",
        shapes.volume,
        {"volume-id": _ID, "status": lambda r: shapes.volume(r)["State"]},
    )
    describe_network_interfaces = _describe(
        "network-interface",
        "NetworkInterfaceIds",
        "NetworkInterfaces",
        shapes.network_interface,
        {
            "network-interface-id": _ID,
            "status": lambda r: shapes.network_interface(r)["Status"],
            "group-id": lambda r: [used.id for used in r.uses],
            "vpc-id": attrgetter("vpc"),
            "addresses.private-ip-address": attrgetter("address"),
        },
        tags_key="TagSet",
    )
    describe_addresses = _describe(
        "elastic-ip",
        "AllocationIds",
        "Addresses",
        shapes.address,
        {"allocation-id": _ID, "instance-id": lambda r: r.attached_to and r.attached_to.id},
        page=None,
    )
    describe_security_groups = _describe(
        "security-group",
        "GroupIds",
        "SecurityGroups",
        shapes.security_group,
        {
            "group-id": _ID,
            "group-name": _NAME,
            "vpc-id": attrgetter("vpc"),
            "ip-permission.group-id": lambda r: [group.id for group in r.ingress],
            "egress.ip-permission.group-id": lambda r: [group.id for group in r.egress],
        },
    )
    describe_placement_groups = _describe(
        "placement-group",
        "GroupIds",
        "PlacementGroups",
        shapes.placement_group,
        {"group-name": _NAME, "state": _STATE},
        page=None,
    )
    describe_launch_templates = _describe(
        "launch-template",
        "LaunchTemplateIds",
        "LaunchTemplates",
        shapes.launch_template,
        {"launch-template-name": _NAME},
        page=(1, 200),
    )
    describe_key_pairs = _describe(
        "key-pair",
        "KeyPairIds",
        "KeyPairs",
        shapes.key_pair,
        {"key-pair-id": _ID, "key-name": _NAME},
        page=None,
    )

    def _select(self, kind, request, id_list, fields, by_tag=True):
        tags_of = self._region.shown_tags if by_tag else None
        wanted = filters.predicate(request.get("Filters", ()), fields, tags_of)
        found = self._region.view(kind)
        hides = self._region.hides_managed and kind in _CAN_BE_HIDDEN
        if hides and not request.get("IncludeManagedResources"):
            found = [r for r in found if not r.managed_by]
        if id_list in request:
            ids = set(request[id_list])
            filters.check_ids(ids)
            if "MaxResults" in request:
                raise aws_error("InvalidParameterCombination", f"MaxResults with {id_list}")
            found = [r for r in found if r.id in ids]
            if missing := ids - {r.id for r in found}:
                raise aws_error(
                    (KINDS | MORE_KINDS)[kind].not_found, f"The ID '{min(missing)}' does not exist"
                )
        return filter(wanted, found)

    def _tagged(self, shape, resource, key="Tags"):
        tags, shape = self._region.shown_tags(resource), shape | resource.facts
        return {**shape, key: shapes.tag_list(tags)} if tags else shape

    def _children(self, parent, request):
        def read():
            shown = (r for r in self._region.view("instance") if r.parent is parent and r.alive)
            return list(map(shapes.active_instance, shown))

        return self._page(request, "ActiveInstances", read, (1, 1000))

    def _page(self, request, reply_key, read, sizes=(5, 1000)):
        if not sizes[0] <= request.get("MaxResults", sizes[0]) <= sizes[1]:
            raise aws_error("InvalidParameterValue", f"MaxResults must be within {sizes}")
        rows, rest = self._region.pages.page(request, read)
        return {reply_key: rows, **rest}
