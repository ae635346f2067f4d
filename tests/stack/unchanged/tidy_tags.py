"""Knows nothing of leaksweep. Creates things, or makes their tags just those that it wants.

`create` prints an instance's id. The other commands take that id, and print what they removed.
"""

import sys

import boto3

WANTED = [{"Key": "Name", "Value": "web"}]


def create():
    tags = [{"ResourceType": "instance", "Tags": [*WANTED, {"Key": "old", "Value": "x"}]}]
    reply = ec2.run_instances(
        ImageId="ami-12c6146b", MinCount=1, MaxCount=1, TagSpecifications=tags
    )
    print(reply["Instances"][0]["InstanceId"])


def purge(read, remove):
    """Go on until the tags are right, as a waiter does."""
    for _ in range(3):
        extra = sorted({tag["Key"] for tag in read()} - {"Name"})
        if not extra:
            return
        print(*extra)
        remove(extra)
    sys.exit("the tags never came right")


def purge_ec2(resource, read):
    purge(read, lambda keys: ec2.delete_tags(Resources=[resource], Tags=pairs(keys)))


def pairs(keys, **more):
    return [{"Key": key, **more} for key in keys]


def described(instance):
    return ec2.describe_instances(InstanceIds=[instance])["Reservations"][0]["Instances"][0]


def by_instance(instance):
    purge_ec2(instance, lambda: described(instance)["Tags"])


def by_tags(instance):
    filters = [{"Name": "resource-id", "Values": [instance]}]
    purge_ec2(instance, lambda: ec2.describe_tags(Filters=filters)["Tags"])


def as_ec2_does(params, **_):
    """Given no keys, EC2 removes every tag, and moto none. This edits the call as it goes out."""
    if "Tag.1.Key" not in params["body"]:
        every = enumerate(["Name", "old", "leaksweep-intent"], 1)
        params["body"].update({f"Tag.{number}.Key": key for number, key in every})


def all_at_once(instance):
    ec2.meta.events.register("before-call.ec2.DeleteTags", as_ec2_does)
    for _ in range(2):  # The second time, it has no tag of its own.
        ec2.delete_tags(Resources=[instance])
    print(*(tag["Key"] for tag in described(instance).get("Tags", ())), end="")
    ec2.create_tags(Resources=[instance], Tags=WANTED)


def create_others(name):
    subnets = [each["SubnetId"] for each in ec2.describe_subnets()["Subnets"][:2]]
    image = {"ImageId": "ami-12c6146b", "InstanceType": "m5.large"}
    role = "arn:aws:iam::123456789012:role/any"
    ec2.create_launch_template(LaunchTemplateName=name, LaunchTemplateData=image)
    boto3.client("autoscaling").create_auto_scaling_group(
        AutoScalingGroupName=name,
        LaunchTemplate={"LaunchTemplateName": name, "Version": "1"},
        MinSize=0,
        MaxSize=1,
        VPCZoneIdentifier=subnets[0],
    )
    boto3.client("elbv2").create_load_balancer(Name=name, Subnets=subnets)
    boto3.client("eks").create_cluster(name=name, roleArn=role, resourcesVpcConfig={})
    boto3.client("sagemaker").create_notebook_instance(
        NotebookInstanceName=name, InstanceType="ml.t2.medium", RoleArn=role
    )


def others(name, connect=boto3.client):
    """Return how to read and to remove the tags of each thing that `create_others` made."""
    scaling, elb, eks, sagemaker = map(connect, ("autoscaling", "elbv2", "eks", "sagemaker"))
    group = {"ResourceId": name, "ResourceType": "auto-scaling-group"}
    balancers = [elb.describe_load_balancers(Names=[name])["LoadBalancers"][0]["LoadBalancerArn"]]
    cluster = eks.describe_cluster(name=name)["cluster"]["arn"]
    notebook = sagemaker.describe_notebook_instance(NotebookInstanceName=name)
    notebook = {"ResourceArn": notebook["NotebookInstanceArn"]}
    return [
        (
            lambda: scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[name])[
                "AutoScalingGroups"
            ][0]["Tags"],
            lambda keys: scaling.delete_tags(Tags=pairs(keys, **group)),
        ),
        (
            lambda: elb.describe_tags(ResourceArns=balancers)["TagDescriptions"][0]["Tags"],
            lambda keys: elb.remove_tags(ResourceArns=balancers, TagKeys=keys),
        ),
        (
            lambda: pairs(eks.list_tags_for_resource(resourceArn=cluster)["tags"]),
            lambda keys: eks.untag_resource(resourceArn=cluster, tagKeys=keys),
        ),
        (
            lambda: sagemaker.list_tags(**notebook)["Tags"],
            lambda keys: sagemaker.delete_tags(**notebook, TagKeys=keys),
        ),
    ]


def purge_other(name, index):
    purge(*others(name)[int(index)])


if __name__ == "__main__":
    ec2 = boto3.client("ec2")
    globals()[sys.argv[1]](*sys.argv[2:])
