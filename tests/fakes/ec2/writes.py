"""EC2's calls that create, tag and delete."""

from botocore.exceptions import ClientError

from tests.fakes.ec2 import filters, shapes
from tests.fakes.errors import Misuse, aws_error


class Writes:
    def run_instances(self, MaxCount, ClientToken="", TagSpecifications=(), **request):
        region = self._region
        zone = request.get("Placement", {}).get("AvailabilityZone")
        asked = (MaxCount, TagSpecifications, request)
        if ClientToken and (ClientToken, zone) in region.client_tokens:
            first, launched = region.client_tokens[ClientToken, zone]
            if first != asked:
                raise aws_error("IdempotentParameterMismatch")
            if not any(instance.alive for instance in launched):
                raise aws_error("IdempotentInstanceTerminated")
        else:
            tags = {spec["ResourceType"]: _tags(spec["Tags"]) for spec in TagSpecifications}
            launched = self._launch_from_snapshots(request, tags, ClientToken) or region.instances(
                MaxCount,
                tags.get("instance"),
                volume_tags=tags.get("volume"),
                interface_tags=tags.get("network-interface"),
                zone=zone or f"{region.name}a",
                type=request.get("InstanceType", "m5.large"),
                protected=request.get("DisableApiTermination", False),
                client_token=ClientToken,
            )
            region.client_tokens[ClientToken, zone] = (asked, launched)
        return {"Instances": [self._tagged(shapes.instance(r), r) for r in launched]}

    def create_tags(self, Resources, Tags):
        filters.check_ids(Resources)
        everything = self._region.resources
        kinds = [everything[one].kind if one in everything else "instance" for one in Resources]
        for resource in list(map(self._region.known, kinds, Resources)):
            self._region.tag(resource, _tags(Tags))
        return {}

    def terminate_instances(self, InstanceIds, **options):
        region, faults = self._region, self._region.faults
        filters.check_ids(InstanceIds)
        if faults.strikes(faults.terminate_denied):
            raise aws_error("UnauthorizedOperation", "not authorized to ec2:TerminateInstances")
        instances = [self._deletable("instance", one) for one in InstanceIds]
        if any(self._enrol_tag in i.tags and "leaksweep-intent" not in i.tags for i in instances):
            raise aws_error("UnauthorizedOperation", "the tag that enrols allows only a stop")
        protected = [i for i in instances if (i.protected or i.stop_protected) and i.alive]
        spared_zones = {instance.zone for instance in protected}
        ignored = faults.strikes(faults.terminate_ignored)
        changes = [
            {
                "InstanceId": instance.id,
                "PreviousState": shapes.instance_state(instance.state),
                "CurrentState": shapes.instance_state(
                    "shutting-down" if instance.alive else instance.state
                ),
            }
            for instance in instances
        ]
        for instance in instances:
            if not (ignored or instance.ignores_terminate or instance.zone in spared_zones):
                region.terminate(instance)
        if protected:
            raise aws_error(
                "OperationNotPermitted",
                f"The instance '{protected[0].id}' may not be terminated. "
                "Modify its 'disableApiTermination' instance attribute and try again.",
            )
        return {"TerminatingInstances": changes}

    def cancel_spot_instance_requests(self, SpotInstanceRequestIds):
        filters.check_ids(SpotInstanceRequestIds)
        requests = [self._deletable("spot-instances-request", r) for r in SpotInstanceRequestIds]
        for request in requests:
            if request.alive:
                self._region.remove(request, "cancelled")
            for child in request.children:
                if child.state == "stopped":
                    self._region.terminate(child)
        cancelled = [{"SpotInstanceRequestId": r.id, "State": r.state} for r in requests]
        return {"CancelledSpotInstanceRequests": cancelled}

    def delete_fleets(self, FleetIds, TerminateInstances):
        filters.check_ids(FleetIds, limit=100)
        done, failed = self._end_fleets("fleet", "FleetId", FleetIds, "deleted", TerminateInstances)
        return {"SuccessfulFleetDeletions": done, "UnsuccessfulFleetDeletions": failed}

    def cancel_spot_fleet_requests(self, SpotFleetRequestIds, TerminateInstances):
        filters.check_ids(SpotFleetRequestIds, limit=100)
        done, failed = self._end_fleets(
            "spot-fleet-request",
            "SpotFleetRequestId",
            SpotFleetRequestIds,
            "cancelled",
            TerminateInstances,
        )
        return {"SuccessfulFleetRequests": done, "UnsuccessfulFleetRequests": failed}

    def _end_fleets(self, kind, id_key, ids, verb, terminate):
        """A fleet that cannot be ended is listed in a reply that succeeds."""
        noun = "fleet" if kind == "fleet" else "fleetRequest"
        done, failed = [], []
        for fleet_id in ids:
            try:
                fleet = self._region.known(kind, fleet_id)
            except ClientError:
                code = f"{noun}IdDoesNotExist"
            else:
                if fleet.type == "instant" and not terminate:
                    raise aws_error("InvalidParameterValue", "an instant fleet must terminate")
                wrong_state = "Deletable" if kind == "fleet" else "Cancellable"
                code = fleet.undeletable if fleet.alive else f"{noun}NotIn{wrong_state}State"
            if code:
                failed.append({id_key: fleet_id, "Error": {"Code": code, "Message": code}})
                continue
            self._region.remove_fleet(fleet, verb, terminate)
            done.append({id_key: fleet_id})
        return done, failed

    def cancel_capacity_reservation(self, CapacityReservationId):
        reservation = self._deletable("capacity-reservation", CapacityReservationId)
        committed = reservation.committed and reservation.state not in ("assessing", "delayed")
        if reservation.type == "capacity-block" or committed or not reservation.alive:
            raise aws_error("IncorrectCapacityReservationState", "it cannot be cancelled")
        self._region.remove(reservation, "cancelled")
        return {"Return": True}

    def delete_volume(self, VolumeId):
        return self._delete("volume", VolumeId, "VolumeInUse")

    def delete_network_interface(self, NetworkInterfaceId):
        return self._delete(
            "network-interface", NetworkInterfaceId, "InvalidNetworkInterface.InUse"
        )

    def release_address(self, AllocationId, NetworkBorderGroup=None):
        home = self._region.name
        if (NetworkBorderGroup or home) != (
            self._region.known("elastic-ip", AllocationId).zone or home
        ):
            raise aws_error("InvalidAddress.NotFound", "it is in another network border group")
        in_use = None if self._region.default_vpc else "InvalidIPAddress.InUse"
        return self._delete("elastic-ip", AllocationId, in_use)

    def delete_security_group(self, GroupId):
        if self._region.known("security-group", GroupId).name == "default":
            raise aws_error("CannotDelete", "the default group cannot be deleted by a user")
        return self._delete("security-group", GroupId, "DependencyViolation")

    def revoke_security_group_ingress(self, GroupId, IpPermissions):
        return self._revoke("ingress", GroupId, IpPermissions)

    def revoke_security_group_egress(self, GroupId, IpPermissions):
        return self._revoke("egress", GroupId, IpPermissions)

    def _revoke(self, direction, group_id, rules):
        group = self._region.known("security-group", group_id)
        if any(
            rule.keys() - {"IpProtocol", "FromPort", "ToPort", "UserIdGroupPairs"} for rule in rules
        ):
            raise Misuse("only the rules that name groups are modelled")
        named = {pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]}
        exact = all((r["IpProtocol"], r["FromPort"], r["ToPort"]) == ("tcp", 22, 22) for r in rules)
        if not exact or named - {each.id for each in getattr(group, direction)}:
            raise aws_error("InvalidPermission.NotFound")
        rest = tuple(each for each in getattr(group, direction) if each.id not in named)
        group.change(self._region.now(), **{direction: rest})
        return {"Return": True}

    def delete_placement_group(self, GroupName):
        groups = [r.id for r in self._region.alive("placement-group") if r.name == GroupName]
        group_id = groups[0] if groups else None
        return self._delete("placement-group", group_id, "InvalidPlacementGroup.InUse")

    def delete_launch_template(self, LaunchTemplateId):
        return self._delete("launch-template", LaunchTemplateId)

    def delete_key_pair(self, KeyPairId):
        return self._delete("key-pair", KeyPairId)

    def _delete(self, kind, resource_id, in_use=None):
        resource = self._deletable(kind, resource_id)
        if in_use and self._region.in_use(resource):
            raise aws_error(in_use, f"{resource_id} is in use")
        self._region.remove(resource)
        return {}

    def _deletable(self, kind, resource_id):
        resource = self._region.known(kind, resource_id)
        if code := resource.undeletable or (resource.managed_by and "OperationNotPermitted"):
            raise aws_error(code, f"{resource_id} may not be deleted")
        return resource


def _tags(tag_list):
    return {tag["Key"]: tag["Value"] for tag in tag_list}
