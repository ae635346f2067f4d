"""CloudFormation stacks. Deleting one deletes all that it holds, so they are only reported."""

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Json, Read, explain
from leaksweep.cloud.driver import OneByOne, reported
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.resources import Resource

DESCRIBE = Read("cloudformation", "DescribeStacks")


class Stacks(OneByOne):
    reads = (DESCRIBE,)

    def items(self, region: Region, arn: str) -> list[Json]:
        try:
            return list(region.read(DESCRIBE, StackName=arn)["Stacks"])
        except ClientError as error:
            if explain(error).startswith("ValidationError") and "does not exist" in str(error):
                return []
            raise

    def resource(self, region: Region, arn: str, item: Json) -> Resource:
        return reported(region, arn, item.get("Tags"), item["CreationTime"], item["StackStatus"])


DRIVER = Stacks()
