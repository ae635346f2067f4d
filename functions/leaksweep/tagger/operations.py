"""The table of AWS calls that create something that leaksweep knows, and how each takes a tag."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from . import tags
from .tags import Params

INSTANCE, VOLUME = "instance", "volume"
INTERFACE, SPOT_REQUEST = "network-interface", "spot-instances-request"


def _in_list(params: Params, types: Sequence[str], intent_id: str) -> Params:
    return {**params, "Tags": tags.listed(params.get("Tags"), intent_id)}


def _in_map(params: Params, types: Sequence[str], intent_id: str) -> Params:
    return {**params, "tags": {**params.get("tags", {}), tags.INTENT_TAG: intent_id}}


def _in_group(params: Params, types: Sequence[str], intent_id: str) -> Params:
    return {**params, "Tags": tags.listed(params.get("Tags"), intent_id, PropagateAtLaunch=True)}


def _in_spot_fleet(params: Params, types: Sequence[str], intent_id: str) -> Params:
    config = tags.specified(params.get("SpotFleetRequestConfig", {}), types[:1], intent_id)
    if INSTANCE in types and (launches := config.get("LaunchSpecifications")):
        config["LaunchSpecifications"] = [
            tags.specified(each, [INSTANCE], intent_id) for each in launches
        ]
    return {**params, "SpotFleetRequestConfig": config}


@dataclass(frozen=True)
class Creation:
    """One row of the table."""

    kind: str  # The name of its row in leaksweep.domain.basics.kinds.
    group: str | None  # Its word in the setting `kinds`, or None if it is never deleted.
    ids: str  # A JMESPath expression that finds what was created, in the reply or the request.
    type: str = ""  # Its `ResourceType`, where that differs from the kind's name.
    add_tag: Callable[[Params, Sequence[str], str], Params] = tags.specified
    # AWS answers this call with a namesake that exists already. This call finds such a one.
    finder: str = ""

    def types(self, params: Params) -> list[str]:
        """Return what the call can tag, with the thing that was asked for first."""
        # Only an instant fleet can tag what it launches. In any other fleet, the instances are
        # members because the fleet is.
        if self.kind == "fleet" and params.get("Type") == "instant":
            return [self.kind, INSTANCE, VOLUME, INTERFACE]
        return [self.type or self.kind] + [INSTANCE] * (self.kind == "spot-fleet")


def _listed(kind: str, group: str, ids: str, finder: str = "") -> Creation:
    return Creation(kind, group, ids, add_tag=_in_list, finder=finder)


def _job(word: str, ids: str) -> Creation:
    return _listed(f"sagemaker-{word}-job", "sagemaker", ids)


def _eks(kind: str, ids: str) -> Creation:
    return Creation(kind, "eks", ids, add_tag=_in_map)


_KEY_PAIR = Creation("key-pair", "ec2", "KeyPairId || KeyName")
_DATABASE = Creation("rds-instance", None, "DBInstance.DBInstanceArn")
_DATABASE_CLUSTER = Creation("rds-cluster", None, "DBCluster.DBClusterArn")
_FSX = Creation("fsx-file-system", None, "FileSystem.ResourceARN")

# By botocore's name for the service, and the operation. Images and snapshots are left out on
# purpose: they are a job's results, not its cluster.
# fmt: off
CREATIONS = {
    "ec2.RunInstances": Creation(INSTANCE, "ec2", "Instances[].InstanceId"),
    "ec2.CreateFleet": Creation("fleet", "ec2", "[FleetId, Instances[].InstanceIds[]][]"),
    "ec2.RequestSpotFleet": Creation(
        "spot-fleet", "ec2", "SpotFleetRequestId", "spot-fleet-request", _in_spot_fleet),
    "ec2.RequestSpotInstances": Creation(
        "spot-request", "ec2", "SpotInstanceRequests[].SpotInstanceRequestId", SPOT_REQUEST),
    "autoscaling.CreateAutoScalingGroup": Creation(
        "auto-scaling-group", "ec2", "AutoScalingGroupName", add_tag=_in_group),
    "ec2.CreateCapacityReservation": Creation(
        "capacity-reservation", "ec2", "CapacityReservation.CapacityReservationId"),
    "ec2.CreateVolume": Creation(VOLUME, "ec2", "VolumeId"),
    "ec2.AllocateAddress": Creation("address", "ec2", "AllocationId", "elastic-ip"),
    "ec2.CreateNetworkInterface": Creation(
        INTERFACE, "ec2", "NetworkInterface.NetworkInterfaceId"),
    "ec2.CreateSecurityGroup": Creation("security-group", "ec2", "GroupId"),
    "ec2.CreatePlacementGroup": Creation(
        "placement-group", "ec2", "PlacementGroup.GroupId || GroupName"),
    "ec2.CreateLaunchTemplate": Creation(
        "launch-template", "ec2", "LaunchTemplate.LaunchTemplateId"),
    "ec2.CreateKeyPair": _KEY_PAIR,
    "ec2.ImportKeyPair": _KEY_PAIR,

    "ec2.CreateNatGateway": Creation(
        "nat-gateway", "network", "NatGateway.NatGatewayId", "natgateway"),
    "ec2.CreateVpcEndpoint": Creation("vpc-endpoint", "network", "VpcEndpoint.VpcEndpointId"),
    "elbv2.CreateLoadBalancer": _listed(
        "load-balancer", "network", "LoadBalancers[].LoadBalancerArn", "DescribeLoadBalancers"),
    "elbv2.CreateTargetGroup": _listed(
        "target-group", "network", "TargetGroups[].TargetGroupArn", "DescribeTargetGroups"),
    "elb.CreateLoadBalancer": _listed("classic-load-balancer", "network", "LoadBalancerName"),
    "eks.CreateCluster": _eks("eks-cluster", "cluster.arn"),
    "eks.CreateNodegroup": _eks("eks-node-group", "nodegroup.nodegroupArn"),
    "eks.CreateFargateProfile": _eks("eks-fargate-profile", "fargateProfile.fargateProfileArn"),
    "emr.RunJobFlow": _listed("emr-cluster", "emr", "ClusterArn || JobFlowId"),
    "sagemaker.CreateEndpoint": _listed("sagemaker-endpoint", "sagemaker", "EndpointArn"),
    "sagemaker.CreateInferenceComponent": _listed(
        "sagemaker-component", "sagemaker", "InferenceComponentArn"),
    "sagemaker.CreateTrainingJob": _job("training", "TrainingJobArn"),
    "sagemaker.CreateProcessingJob": _job("processing", "ProcessingJobArn"),
    "sagemaker.CreateTransformJob": _job("transform", "TransformJobArn"),
    "sagemaker.CreateHyperParameterTuningJob": _job(
        "hyper-parameter-tuning", "HyperParameterTuningJobArn"),
    "sagemaker.CreateAutoMLJob": _job("automl", "AutoMLJobArn"),
    "sagemaker.CreateAutoMLJobV2": _job("automl", "AutoMLJobArn"),
    "sagemaker.CreateOptimizationJob": _job("optimization", "OptimizationJobArn"),
    "sagemaker.CreateInferenceRecommendationsJob": _job("inference-recommendations", "JobArn"),
    "sagemaker.CreateAIRecommendationJob": _job("ai-recommendation", "AIRecommendationJobArn"),
    "sagemaker.CreateAIBenchmarkJob": _job("ai-benchmark", "AIBenchmarkJobArn"),
    "sagemaker.CreateNotebookInstance": _listed(
        "sagemaker-notebook", "sagemaker", "NotebookInstanceArn"),
    "ec2.AllocateHosts": Creation("host", "hosts", "HostIds", "dedicated-host"),

    # These are only named in a warning. A tag on some of them would spread to what they launch.
    "sagemaker.CreateCluster": Creation("hyperpod-cluster", None, "ClusterArn"),
    "sagemaker.CreateApp": Creation("sagemaker-app", None, "AppArn"),
    "rds.CreateDBInstance": _DATABASE,
    "rds.CreateDBInstanceReadReplica": _DATABASE,
    "rds.RestoreDBInstanceFromDBSnapshot": _DATABASE,
    "rds.RestoreDBInstanceFromS3": _DATABASE,
    "rds.RestoreDBInstanceToPointInTime": _DATABASE,
    "rds.CreateDBCluster": _DATABASE_CLUSTER,
    "rds.RestoreDBClusterFromSnapshot": _DATABASE_CLUSTER,
    "rds.RestoreDBClusterFromS3": _DATABASE_CLUSTER,
    "rds.RestoreDBClusterToPointInTime": _DATABASE_CLUSTER,
    "efs.CreateFileSystem": Creation("efs-file-system", None, "FileSystemArn"),
    "fsx.CreateFileSystem": _FSX,
    "fsx.CreateFileSystemFromBackup": _FSX,
    "ecs.CreateService": Creation("ecs-service", None, "service.serviceArn"),
    "ecs.RunTask": Creation("ecs-task", None, "tasks[].taskArn"),
    "cloudformation.CreateStack": Creation("cloudformation-stack", None, "StackId"),
    "cloudformation.CreateChangeSet": Creation(
        "cloudformation-stack", None, "ChangeSetType == 'CREATE' && StackId || `null`"),
}
# fmt: on


def launched(reply: Params) -> list[str]:
    """Return the instance ids in the reply to RunInstances or CreateFleet."""
    return [
        each
        for entry in reply.get("Instances", ())
        for each in ([entry["InstanceId"]] if "InstanceId" in entry else entry["InstanceIds"])
    ]
