"""Creates things in the emulated account, with the calls and tags that launchers would use."""

from collections.abc import Mapping, Sequence
from typing import Any

from leaksweep.cloud.calls import Clients, Json
from leaksweep.local.environment import ACCOUNT

Tags = Mapping[str, str]

_IMAGE = "ami-12c6146b"


def skypilot(name: str, team: str, nodes: int, marked: bool = True) -> list[Tags]:
    """Return each node's tags. SkyPilot marks the head and the workers once all have launched."""
    tags = {"skypilot-cluster-name": name, "ray-cluster-name": name, "skypilot-user": team}
    roles = ({"skypilot-head-node": "0" if number else "1"} for number in range(nodes))
    return [tags | role if marked else tags for role in roles]


def ray(name: str, team: str, workers: int, head: bool = True) -> list[Tags]:
    roles = ["head"] * head + ["worker"] * workers
    return [{"ray-cluster-name": name, "ray-node-type": role, "team": team} for role in roles]


def named(name: str, team: str | None = None) -> Tags:
    return {"Name": name} | ({"team": team} if team else {})


class Place:
    """One region of the account."""

    def __init__(self, clients: Clients, region: str) -> None:
        self._clients, self._region = clients, region

    def instances(self, instance_type: str, nodes: Sequence[Tags]) -> list[str]:
        ids = []
        for tags in [each for number, each in enumerate(nodes) if each not in nodes[:number]]:
            reply = self._aws("ec2").run_instances(
                ImageId=_IMAGE,
                InstanceType=instance_type,
                MinCount=nodes.count(tags),
                MaxCount=nodes.count(tags),
                TagSpecifications=_specifications("instance", tags),
            )
            ids += [each["InstanceId"] for each in reply["Instances"]]
        return ids

    def terminate(self, ids: Sequence[str]) -> None:
        self._aws("ec2").terminate_instances(InstanceIds=list(ids))

    def volume(self, gib: int, tags: Tags) -> None:
        self._aws("ec2").create_volume(
            AvailabilityZone=f"{self._region}a",
            Size=gib,
            VolumeType="gp3",
            TagSpecifications=_specifications("volume", tags),
        )

    def address(self, tags: Tags) -> None:
        self._aws("ec2").allocate_address(TagSpecifications=_specifications("elastic-ip", tags))

    def nat_gateway(self, tags: Tags) -> str:
        reply = self._aws("ec2").create_nat_gateway(
            SubnetId=self._subnets()[0]["SubnetId"],
            ConnectivityType="private",
            TagSpecifications=_specifications("natgateway", tags),
        )
        return str(reply["NatGateway"]["NatGatewayId"])

    def load_balancer(self, name: str, tags: Tags, in_use: bool) -> None:
        """One that is in use forwards to an address."""
        elb, subnets = self._aws("elbv2"), self._subnets()[:2]
        ids, http = [each["SubnetId"] for each in subnets], {"Protocol": "HTTP", "Port": 80}
        [balancer] = elb.create_load_balancer(
            Name=name, Type="application", Subnets=ids, Tags=_pairs(tags)
        )["LoadBalancers"]
        if not in_use:
            return
        [group] = elb.create_target_group(
            Name=name, TargetType="ip", VpcId=subnets[0]["VpcId"], **http
        )["TargetGroups"]
        to_group = {"TargetGroupArn": group["TargetGroupArn"]}
        elb.register_targets(Targets=[{"Id": "172.31.0.10"}], **to_group)
        elb.create_listener(
            LoadBalancerArn=balancer["LoadBalancerArn"],
            DefaultActions=[{"Type": "forward", **to_group}],
            **http,
        )

    def database(self, name: str, tags: Tags) -> str:
        reply = self._aws("rds").create_db_instance(
            DBInstanceIdentifier=name,
            DBInstanceClass="db.m5.large",
            Engine="postgres",
            Tags=_pairs(tags),
        )
        return str(reply["DBInstance"]["DBInstanceArn"])

    def endpoint(self, name: str, instances: int, tags: Tags) -> None:
        sagemaker, role = self._aws("sagemaker"), f"arn:aws:iam::{ACCOUNT}:role/sagemaker"
        variant = {"VariantName": "all", "ModelName": name, "InitialInstanceCount": instances}
        sagemaker.create_model(ModelName=name, ExecutionRoleArn=role)
        sagemaker.create_endpoint_config(
            EndpointConfigName=name,
            ProductionVariants=[variant | {"InstanceType": "ml.g4dn.xlarge"}],
        )
        sagemaker.create_endpoint(EndpointName=name, EndpointConfigName=name, Tags=_pairs(tags))

    def _subnets(self) -> list[Json]:
        return list(self._aws("ec2").describe_subnets()["Subnets"])

    def _aws(self, service: str) -> Any:
        return self._clients(service, self._region, None)


def _pairs(tags: Tags) -> list[Json]:
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def _specifications(kind: str, tags: Tags) -> list[Json]:
    return [{"ResourceType": kind, "Tags": _pairs(tags)}] if tags else []
