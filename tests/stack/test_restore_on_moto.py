"""`leaksweep restore` as a process, against moto, which ignores a launch's client token."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.local import FAST, IMAGE, local_stack


@pytest.fixture(scope="module")
def stack():
    with local_stack(**FAST | {"lease": "60s", "regions": "us-east-1"}) as started:
        yield started


def run(stack, line):
    done = stack.run(*line.split(), "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def nodes(stack, intent_id):
    wanted = {"tag:leaksweep-intent": intent_id, "instance-state-name": "running"}
    found = stack.ec2.describe_instances(
        Filters=[{"Name": k, "Values": [v]} for k, v in wanted.items()]
    )
    return [node for each in found["Reservations"] for node in each["Instances"]]


def test_two_restores_at_once_bring_one_instance_back_as_it_was(stack):
    ec2, opened = stack.ec2, run(stack, "open train --ttl 1h --region us-east-1")
    subnet = ec2.describe_subnets()["Subnets"][1]
    group = ec2.create_security_group(GroupName="ssh", Description="ssh", VpcId=subnet["VpcId"])
    ec2.create_key_pair(KeyName="laptop")
    role = stack.aws("iam").create_instance_profile(InstanceProfileName="trainer")[
        "InstanceProfile"
    ]
    tags = [{"Key": k, "Value": v} for k, v in {"Name": "head", **opened["tags"]}.items()]
    ebs = {"DeleteOnTermination": True, "VolumeType": "gp3"}
    ec2.run_instances(
        ImageId=IMAGE,
        MinCount=1,
        MaxCount=1,
        InstanceType="m5.large",
        KeyName="laptop",
        SubnetId=subnet["SubnetId"],
        SecurityGroupIds=[group["GroupId"]],
        IamInstanceProfile={"Arn": role["Arn"]},
        BlockDeviceMappings=[
            {"DeviceName": "/dev/sda1", "Ebs": ebs | {"VolumeSize": 20}},
            {"DeviceName": "/dev/sdf", "Ebs": ebs | {"VolumeSize": 300, "Encrypted": True}},
        ],
        TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
    )
    [old] = nodes(stack, opened["id"])
    run(stack, f"up {opened['id']} --token {opened['token']} --instance {old['InstanceId']}")
    run(stack, "down train --keep-disks 1d")
    stack.wait_for_event("closed", intent=opened["id"])

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: run(stack, "restore train"), range(2))
    [new] = nodes(stack, first["id"])
    assert first["id"] == second["id"] != opened["id"] and first["state"] == "up"
    for field in ("InstanceType", "SubnetId", "KeyName", "PublicIpAddress"):
        assert bool(new.get(field)) == bool(old.get(field))
        assert field == "PublicIpAddress" or new[field] == old[field]
    assert new["IamInstanceProfile"]["Arn"] == role["Arn"]
    assert new["NetworkInterfaces"][0]["Groups"] == old["NetworkInterfaces"][0]["Groups"]
    assert {"Key": "Name", "Value": "head"} in new["Tags"]
    kept = run(stack, f"status {opened['id']}")["kept_disks"]["snapshots"]
    ids = [each["Ebs"]["VolumeId"] for each in new["BlockDeviceMappings"]]
    volumes = ec2.describe_volumes(VolumeIds=ids)["Volumes"]
    assert sorted(each["SnapshotId"] for each in volumes) == kept
    assert sorted((each["Size"], each["Encrypted"]) for each in volumes) == [
        (20, False),
        (300, True),
    ]
    assert not [each for each in ec2.describe_images()["Images"] if "leaksweep" in each["Name"]]

    assert run(stack, "restore train")["restored"] == {old["InstanceId"]: new["InstanceId"]}
    alone = [run(stack, "restore train --disks-only")["restored"] for _ in range(2)]
    assert alone[0] == alone[1] and len(alone[0]) == 2
    run(stack, "down train")
    stack.wait_for_event("closed", intent=first["id"])
    assert nodes(stack, first["id"]) == []
