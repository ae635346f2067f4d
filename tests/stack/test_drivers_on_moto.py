"""The searches for users, warm pools and rings, against moto's own idea of EC2's replies."""

import pytest

from tests.support.local import FAST, IMAGE, local_stack


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST) as started:
        yield started


class Cluster:
    def __init__(self, stack, name):
        self.stack, self.ec2, self.name = stack, stack.ec2, name
        body = {"name": name, "token": name, "forever": True, "delete": ["addresses"]}
        self.id = stack.transport().call("POST", "/v1/intents", body)["id"]
        stack.transport().call("POST", f"/v1/intents/{self.id}/up", {"token": name})
        self.tags = [{"Key": "leaksweep-intent", "Value": self.id}]

    def tagged(self, resource_id):
        self.ec2.create_tags(Resources=[resource_id], Tags=self.tags)
        return resource_id

    def security_group(self, name):
        return self.tagged(
            self.ec2.create_security_group(GroupName=name, Description=name)["GroupId"]
        )

    def key_pair(self, name):
        return self.tagged(self.ec2.create_key_pair(KeyName=name)["KeyPairId"])

    def template(self, name, **data):
        data |= {"ImageId": IMAGE, "InstanceType": "t3.micro"}
        made = self.ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=data)
        return {
            "LaunchTemplateId": made["LaunchTemplate"]["LaunchTemplateId"],
            "Version": "$Latest",
        }

    def group(self, name, size, **options):
        self.stack.aws("autoscaling").create_auto_scaling_group(
            AutoScalingGroupName=name,
            MinSize=size,
            MaxSize=2,
            AvailabilityZones=["us-east-1a"],
            **options,
        )

    def tear_down(self):
        """Return what was left behind, and the report of it."""
        self.stack.transport().call("POST", f"/v1/intents/{self.id}/down", {})
        self.stack.wait_for_event("closed", intent=self.id)
        assert self.stack.events("teardown_failed", intent=self.id) == []
        reports = self.stack.events("left_behind", intent=self.id)
        return {each for report in reports for each in report["resources"]}, str(reports)


def test_ring_and_warm_group_go_with_all_that_they_use(stack):
    cluster, ec2 = Cluster(stack, "ring"), stack.ec2
    ring = [cluster.security_group(name) for name in ("head", "workers")]
    for group, other in (ring, ring[::-1]):
        rules = [{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": other}]}]
        ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=rules)
        ec2.authorize_security_group_egress(GroupId=group, IpPermissions=rules)
    cluster.tagged(ec2.allocate_address()["AllocationId"])
    template = cluster.template("own", SecurityGroupIds=ring[1:])
    cluster.tagged(template["LaunchTemplateId"])
    cluster.group("own", 1, LaunchTemplate=template, Tags=cluster.tags)
    stack.aws("autoscaling").put_warm_pool(AutoScalingGroupName="own", MinSize=1)
    head = ec2.run_instances(ImageId=IMAGE, MinCount=1, MaxCount=1, SecurityGroupIds=ring[:1])
    cluster.tagged(head["Instances"][0]["InstanceId"])

    assert cluster.tear_down() == (set(), "[]")
    shown = {group["GroupId"] for group in ec2.describe_security_groups()["SecurityGroups"]}
    assert shown.isdisjoint(ring)


def test_what_empty_groups_would_launch_with_stays(stack):
    cluster = Cluster(stack, "shared")
    group, key = cluster.security_group("shared"), cluster.key_pair("shared")
    cluster.security_group("unused")
    template = cluster.template("wanted", SecurityGroupIds=[group])
    cluster.group("by-template", 0, LaunchTemplate=template)
    stack.aws("autoscaling").create_launch_configuration(
        LaunchConfigurationName="old", ImageId=IMAGE, InstanceType="t3.micro", KeyName="shared"
    )
    cluster.group("by-configuration", 0, LaunchConfigurationName="old")
    request = stack.ec2.request_spot_instances(
        Type="persistent", LaunchSpecification={"ImageId": IMAGE, "InstanceType": "t3.micro"}
    )
    assert request["SpotInstanceRequests"]

    left, report = cluster.tear_down()

    assert left == {group, key}
    assert "in use by by-template" in report and "in use by by-configuration" in report


def test_instant_fleet_goes(stack):
    cluster = Cluster(stack, "instant")
    fleet = stack.ec2.create_fleet(
        Type="instant",
        LaunchTemplateConfigs=[{"LaunchTemplateSpecification": cluster.template("instant")}],
        TargetCapacitySpecification={
            "TotalTargetCapacity": 1,
            "OnDemandTargetCapacity": 1,
            "DefaultTargetCapacityType": "on-demand",
        },
    )
    cluster.tagged(fleet["FleetId"])
    nodes = [cluster.tagged(each) for each in fleet["Instances"][0]["InstanceIds"]]

    assert cluster.tear_down() == (set(), "[]")
    assert stack.states(nodes) == ["terminated"]
