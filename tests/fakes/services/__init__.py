"""The services besides EC2. Their resources live in the same `Region`: make them with `make`."""

from tests.fakes.services.balancers import ClassicElb, Elb
from tests.fakes.services.eks import Eks
from tests.fakes.services.emr import Emr
from tests.fakes.services.reported import CloudFormation, Ecs, Efs, Fsx, Rds, Tagging
from tests.fakes.services.sagemaker import SageMaker

SERVICES = {
    "cloudformation": CloudFormation,
    "ecs": Ecs,
    "efs": Efs,
    "eks": Eks,
    "elb": ClassicElb,
    "elbv2": Elb,
    "emr": Emr,
    "fsx": Fsx,
    "rds": Rds,
    "resourcegroupstaggingapi": Tagging,
    "sagemaker": SageMaker,
}
