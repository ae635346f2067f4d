"""Each kind of resource as boto3 returns it, apart from its tags."""

from datetime import UTC, datetime

_STATE_CODES = {
    "pending": 0,
    "running": 16,
    "shutting-down": 32,
    "terminated": 48,
    "stopping": 64,
    "stopped": 80,
}


def moment(seconds):
    return datetime.fromtimestamp(int(seconds), UTC)


def tag_list(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def instance_state(name):
    return {"Code": _STATE_CODES[name], "Name": name}


def _operator(r):
    principal = {"Principal": r.managed_by} if r.managed_by else {}
    return {"Operator": {"Managed": bool(r.managed_by), **principal}}


def templates(r):
    version = {"Version": r.version} if r.version else {}
    return [{"LaunchTemplateId": t.id, **version} for t in of_kind(r.uses, "launch-template")]


def of_kind(resources, kind):
    return [each for each in resources if each.kind == kind]


def _launch_specification(uses):
    keys, placements = of_kind(uses, "key-pair"), of_kind(uses, "placement-group")
    return {
        "SecurityGroups": [{"GroupId": g.id} for g in of_kind(uses, "security-group")],
        "NetworkInterfaces": [
            {"NetworkInterfaceId": each.id} for each in of_kind(uses, "network-interface")
        ],
        **({"KeyName": keys[0].name} if keys else {}),
        **({"Placement": {"GroupName": placements[0].name}} if placements else {}),
    }


def template_version(r, number):
    uses = (r.uses, *r.later_versions)[number - 1]
    data = _launch_specification(uses)
    data["SecurityGroupIds"] = [group["GroupId"] for group in data.pop("SecurityGroups")]
    for each in of_kind(uses, "capacity-reservation"):
        target = {"CapacityReservationTarget": {"CapacityReservationId": each.id}}
        data["CapacityReservationSpecification"] = target
    return {
        "LaunchTemplateId": r.id,
        "LaunchTemplateName": r.name,
        "VersionNumber": number,
        "DefaultVersion": number == r.default_version,
        "LaunchTemplateData": data,
    }


def _template_configs(r):
    return {"LaunchTemplateConfigs": [{"LaunchTemplateSpecification": t} for t in templates(r)]}


def _attachment(r):
    return {
        "AttachTime": moment(r.attached_at),
        "DeleteOnTermination": r.delete_on_termination,
    }


def _placement(r):
    groups = (used for used in r.uses if used.kind == "placement-group")
    hosts = next(({"HostId": host.id} for host in of_kind(r.uses, "dedicated-host")), {})
    return next(({"GroupId": g.id, "GroupName": g.name} for g in groups), {}) | hosts


def instance(r):
    interfaces = [part for part in r.attachments if part.kind == "network-interface"]
    volumes = [part for part in r.attachments if part.kind == "volume"]
    spot = r.parent and r.parent.kind == "spot-instances-request"
    return {
        "InstanceId": r.id,
        "InstanceType": r.type,
        "State": instance_state(r.state),
        "LaunchTime": moment(r.started),
        "ClientToken": r.client_token,
        "Architecture": "x86_64",
        "RootDeviceName": "/dev/xvda",
        "Placement": {"AvailabilityZone": r.zone, **_placement(r)},
        # AWS promises no order, so the primary interface comes last.
        "NetworkInterfaces": [
            {
                "NetworkInterfaceId": part.id,
                "SubnetId": part.subnets[0],
                "Groups": [{"GroupId": g.id} for g in of_kind(r.uses, "security-group")],
                "Attachment": {**_attachment(part), "DeviceIndex": index, "Status": "attached"},
                **part.facts,
            }
            for index, part in enumerate(interfaces)
        ][::-1],
        "BlockDeviceMappings": [
            {
                "DeviceName": part.facts.get("Device", f"/dev/xvd{chr(ord('a') + index)}"),
                "Ebs": {**_attachment(part), "VolumeId": part.id, "Status": "attached"},
            }
            for index, part in enumerate(volumes)
        ],
        "SecurityGroups": [{"GroupId": g.id} for g in r.uses if g.kind == "security-group"],
        **({"SpotInstanceRequestId": r.parent.id, "InstanceLifecycle": "spot"} if spot else {}),
        **_operator(r),
    }


def snapshot(r):
    volume = r.parent
    return {
        "SnapshotId": r.id,
        "State": r.state,
        "StartTime": moment(r.born),
        "VolumeId": volume.id if volume else "vol-ffffffff",
        "VolumeSize": (volume and volume.size) or 8,
        **({"StateMessage": "Internal error"} if r.state == "error" else {}),
    }


def image(r):
    return {"ImageId": r.id, "Name": r.name, "State": r.state}


def instance_status(r):
    return {
        "InstanceId": r.id,
        "InstanceState": instance_state(r.state),
        "AvailabilityZone": r.zone,
        **_operator(r),
    }


def active_instance(r):
    return {"InstanceId": r.id, "InstanceType": r.type}


def spot_request(r):
    running = [child.id for child in r.children if child.alive]
    last = running or [child.id for child in r.children if r.state != "active"]
    return {
        "SpotInstanceRequestId": r.id,
        "State": "open" if r.state == "active" and not running else r.state,
        "Type": r.type,
        "CreateTime": moment(r.born),
        "LaunchSpecification": _launch_specification(r.uses),
        **({"InstanceId": last[-1]} if last else {}),
    }


def fleet(r):
    launched = [{"InstanceIds": [child.id for child in r.children]}]
    return {
        "FleetId": r.id,
        "FleetState": r.state,
        "Type": r.type,
        "CreateTime": moment(r.born),
        **_template_configs(r),
        **({"Instances": launched} if r.type == "instant" else {}),
    }


def spot_fleet(r):
    return {
        "SpotFleetRequestId": r.id,
        "SpotFleetRequestState": r.state,
        "SpotFleetRequestConfig": {
            "Type": r.type,
            "TargetCapacity": r.size,
            "LaunchSpecifications": [_launch_specification(r.uses)],
            **_template_configs(r),
        },
        "CreateTime": moment(r.born),
    }


def capacity_reservation(r):
    commitment = {"CommittedInstanceCount": 1, "CommitmentEndDate": moment(r.born + 14 * 86400)}
    return {
        "CapacityReservationId": r.id,
        "State": r.state,
        "ReservationType": r.type or "default",
        "CreateDate": moment(r.born),
        "InstanceType": "m5.large",
        "TotalInstanceCount": 8,
        "AvailableInstanceCount": 8 - r.borrowed,
        **({"CommitmentInfo": commitment} if r.committed else {}),
    }


def volume(r):
    attached = r.attached_to and {**_attachment(r), "InstanceId": r.attached_to.id}
    return {
        "VolumeId": r.id,
        "State": "in-use" if attached else r.state,
        "Size": r.size or 8,
        "VolumeType": "gp3",
        "AvailabilityZone": r.zone or (r.attached_to and r.attached_to.zone) or "us-east-1a",
        "CreateTime": moment(r.born),
        "Attachments": [{**attached, "State": "attached"}] if attached else [],
        **_operator(r),
    }


def _holder(r):
    return {"InstanceId": r.attached_to.id} if r.attached_to.kind == "instance" else {}


def network_interface(r):
    attached = r.attached_to and {**_attachment(r), **_holder(r)}
    return {
        "NetworkInterfaceId": r.id,
        "VpcId": r.vpc,
        "SubnetId": r.subnets[0],
        "Status": "in-use" if attached else r.state,
        "RequesterManaged": bool(r.managed_by),
        **({"Attachment": {**attached, "Status": "attached"}} if attached else {}),
        **_operator(r),
    }


def address(r):
    attached = r.attached_to and {
        "AssociationId": r.id.replace("eipalloc", "eipassoc"),
        **_holder(r),
    }
    return {
        "AllocationId": r.id,
        "Domain": "vpc",
        **({"NetworkBorderGroup": r.zone} if r.zone else {}),
        "PublicIp": f"203.0.113.{int(r.id[-2:], 16)}",
        **(attached or {}),
        **({"ServiceManaged": r.managed_by} if r.managed_by else {}),
    }


def security_group(r):
    def rules(groups):
        pairs = [{"GroupId": group.id, "UserId": "123456789012"} for group in groups]
        rule = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "UserIdGroupPairs": pairs}
        return [{**rule, "IpRanges": [{"CidrIp": "10.0.0.0/8"}]}]

    return {
        "GroupId": r.id,
        "GroupName": r.name,
        "VpcId": r.vpc,
        "IpPermissions": rules(r.ingress),
        "IpPermissionsEgress": rules(r.egress),
    }


def placement_group(r):
    return {"GroupId": r.id, "GroupName": r.name, "State": r.state, **_operator(r)}


def launch_template(r):
    return {
        "LaunchTemplateId": r.id,
        "LaunchTemplateName": r.name,
        "CreateTime": moment(r.born),
        **_operator(r),
    }


def key_pair(r):
    return {"KeyPairId": r.id, "KeyName": r.name, "CreateTime": moment(r.born)}
