"""Each delete that the teardown worker makes, as IAM sees it."""

from tests.fakes.services.sagemaker import JOBS
from tests.iam.simulator import Request
from tests.iam.templates import REGION

_IN_EC2 = {
    "autoscaling:DeleteAutoScalingGroup": "autoScalingGroup:0123:autoScalingGroupName",
    "ec2:CancelCapacityReservation": "capacity-reservation",
    "ec2:CancelSpotFleetRequests": "spot-fleet-request",
    "ec2:CancelSpotInstanceRequests": "spot-instances-request",
    "ec2:DeleteFleets": "fleet",
    "ec2:DeleteKeyPair": "key-pair",
    "ec2:DeleteLaunchTemplate": "launch-template",
    "ec2:DeleteNetworkInterface": "network-interface",
    "ec2:DeletePlacementGroup": "placement-group",
    "ec2:DeleteSecurityGroup": "security-group",
    "ec2:DeleteVolume": "volume",
    "ec2:ReleaseAddress": "elastic-ip",
    "ec2:RevokeSecurityGroupEgress": "security-group",
    "ec2:RevokeSecurityGroupIngress": "security-group",
    "ec2:StopInstances": "instance",
    "ec2:TerminateInstances": "instance",
}
# The deletes that need a word in the parameter Kinds.
BY_GROUP = {
    "network": {
        "ec2:DeleteNatGateway": "natgateway",
        "ec2:DeleteVpcEndpoints": "vpc-endpoint",
        "elasticloadbalancing:DeleteLoadBalancer": "loadbalancer/app/web",
        "elasticloadbalancing:DeleteTargetGroup": "targetgroup/web",
    },
    "eks": {
        "eks:DeleteCluster": "cluster",
        "eks:DeleteFargateProfile": "fargateprofile/ml/jobs",
        "eks:DeleteNodegroup": "nodegroup/ml/gpu",
    },
    "emr": {"elasticmapreduce:TerminateJobFlows": "cluster"},
    "sagemaker": {
        "sagemaker:DeleteEndpoint": "endpoint",
        "sagemaker:DeleteInferenceComponent": "inference-component",
        "sagemaker:StopNotebookInstance": "notebook-instance",
        **{f"sagemaker:Stop{job.operation}": kind.partition("-")[2] for kind, job in JOBS.items()},
    },
    "hosts": {"ec2:ReleaseHosts": "dedicated-host"},
}
RESOURCE_TYPES = _IN_EC2 | {a: t for group in BY_GROUP.values() for a, t in group.items()}
# SageMaker calls these as whoever deletes an auto-scaled endpoint.
UNSCALING = [
    f"application-autoscaling:{name}"
    for name in ("DeleteScalingPolicy", "DeregisterScalableTarget")
]


def unscale(action, account, namespace="sagemaker"):
    target = f"arn:aws:application-autoscaling:{REGION}:{account}:scalable-target/0123"
    return Request(action, target, (("application-autoscaling:service-namespace", namespace),))


def delete(action, account, tags, resource_id="0123", region=REGION):
    service = action.partition(":")[0]
    arn = f"arn:aws:{service}:{region}:{account}:{RESOURCE_TYPES[action]}/{resource_id}"
    context = tuple((f"aws:ResourceTag/{k}", v) for k, v in tags.items())
    return Request(action, resource_id if resource_id.startswith("arn:") else arn, context)
