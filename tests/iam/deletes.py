"""Each delete that the teardown worker makes, as IAM sees it."""

from tests.iam.simulator import Request
from tests.iam.templates import REGION

RESOURCE_TYPES = {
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
    "ec2:TerminateInstances": "instance",
}


def delete(action, account, tags, resource_id="0123", region=REGION):
    service = action.partition(":")[0]
    arn = f"arn:aws:{service}:{region}:{account}:{RESOURCE_TYPES[action]}/{resource_id}"
    return Request(action, arn, tuple((f"aws:ResourceTag/{k}", v) for k, v in tags.items()))
