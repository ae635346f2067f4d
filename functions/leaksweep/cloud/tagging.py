"""The Resource Groups Tagging API. It lists nearly every service, but late, and what has gone too.

So it only suggests candidates, which each kind's own driver then describes.
"""

import re
from collections.abc import Sequence

from leaksweep.cloud.calls import Read, tags_of
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import Source, Tagged
from leaksweep.domain.basics.names import INTENT_TAG

GET_RESOURCES = Read("resourcegroupstaggingapi", "GetResources", "tag")
_MOST_VALUES = 20
# Another source lists these without the delay, or they only ever go with something that is listed.
_LEFT_OUT = re.compile(
    r"arn:[a-z-]+:(ec2:|autoscaling:|rds:.*:(cluster-)?snapshot:rds:"
    r"|sagemaker:[^/]*:(automl|hyper-parameter-tuning|training|processing|transform)-job/"
    r"|elasticloadbalancing:[^/]*:listener"
    r"|eks:[^/]*:(addon|access-entry|identityproviderconfig|podidentityassociation)/)"
)


class TaggingApi(Source):
    reads = (GET_RESOURCES,)

    def tagged(self, region: Region, values: Sequence[str]) -> Tagged:
        exact = len(values) <= _MOST_VALUES and not any("*" in value for value in values)
        wanted = {"Key": INTENT_TAG, **({"Values": list(values)} if exact else {})}
        for each in region.items(
            GET_RESOURCES, "ResourceTagMappingList", TagFilters=[wanted], ResourcesPerPage=100
        ):
            tag, arn = tags_of(each.get("Tags")).get(INTENT_TAG), each["ResourceARN"]
            if tag and not _LEFT_OUT.match(arn):
                yield tag, arn
