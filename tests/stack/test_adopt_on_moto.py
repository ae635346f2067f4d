"""`leaksweep adopt --with-group` as a process, against moto's own idea of AWS's replies."""

import json

import pytest

from tests.support.local import FAST, IMAGE, local_stack


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST) as started:
        yield started


@pytest.fixture(scope="module")
def template(stack):
    data = {"ImageId": IMAGE, "InstanceType": "t3.micro"}
    made = stack.ec2.create_launch_template(LaunchTemplateName="node", LaunchTemplateData=data)
    return {"LaunchTemplateId": made["LaunchTemplate"]["LaunchTemplateId"], "Version": "1"}


def adopt(stack, name, node):
    done = stack.run("adopt", name, "--forever", "--instance", node, "--with-group", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def tear_down(stack, intent):
    done = stack.run("down", intent)
    assert done.returncode == 0, done.stderr
    stack.wait_for_event("closed", intent=intent)
    assert stack.events("teardown_failed", intent=intent) == []


def test_auto_scaling_group_passes_the_tag_on_and_goes_with_all_its_instances(stack, template):
    scaling, group = stack.aws("autoscaling"), {"AutoScalingGroupName": "web servers"}

    def nodes():
        (found,) = scaling.describe_auto_scaling_groups()["AutoScalingGroups"]
        return sorted(each["InstanceId"] for each in found["Instances"])

    scaling.create_auto_scaling_group(
        **group, MinSize=2, MaxSize=3, AvailabilityZones=["us-east-1a"], LaunchTemplate=template
    )
    adopted = adopt(stack, "web", nodes()[0])
    assert sorted(adopted["tagged"]) == ["asg/us-east-1/web servers", *nodes()]

    scaling.set_desired_capacity(**group, DesiredCapacity=3)
    launched, ours = nodes(), [{"Name": "tag:leaksweep-intent", "Values": [adopted["id"]]}]
    tagged = stack.ec2.describe_instances(Filters=ours)["Reservations"]
    assert sorted(i["InstanceId"] for each in tagged for i in each["Instances"]) == launched

    tear_down(stack, adopted["id"])
    assert stack.states(launched) == ["terminated"] * 3
    assert scaling.describe_auto_scaling_groups()["AutoScalingGroups"] == []


def test_fleet_goes_with_all_its_instances(stack, template):
    fleet = stack.ec2.create_fleet(
        LaunchTemplateConfigs=[{"LaunchTemplateSpecification": template}],
        TargetCapacitySpecification={
            "TotalTargetCapacity": 2,
            "OnDemandTargetCapacity": 2,
            "DefaultTargetCapacityType": "on-demand",
        },
        Type="maintain",
    )["FleetId"]
    listed = stack.ec2.describe_fleet_instances(FleetId=fleet)["ActiveInstances"]
    nodes = sorted(each["InstanceId"] for each in listed)
    # AWS puts this tag on a fleet's instances, and moto does not.
    stack.ec2.create_tags(Resources=nodes, Tags=[{"Key": "aws:ec2:fleet-id", "Value": fleet}])

    adopted = adopt(stack, "batch", nodes[0])
    assert sorted(adopted["tagged"]) == [fleet, *nodes]

    tear_down(stack, adopted["id"])
    assert stack.states(nodes) == ["terminated"] * 2
