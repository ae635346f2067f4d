"""The Auto Scaling API. Its filters know no wildcards."""

from operator import itemgetter

from tests.fakes.ec2 import filters, shapes
from tests.fakes.errors import aws_error

KIND = "auto-scaling-group"
_TAG_FIELDS = {
    "auto-scaling-group": itemgetter("ResourceId"),
    "key": itemgetter("Key"),
    "value": itemgetter("Value"),
}


class AutoScaling:
    def __init__(self, region):
        self._region = region

    def describe_tags(self, Filters=(), **request):
        wanted = filters.predicate(Filters, _TAG_FIELDS, wildcards=False)

        def read():
            return [tag for group in self._region.view(KIND) for tag in _tags(group) if wanted(tag)]

        return self._page(request, "Tags", read)

    def describe_auto_scaling_groups(self, AutoScalingGroupNames=None, Filters=(), **request):
        names = AutoScalingGroupNames
        if names is not None:
            filters.check_ids(names, limit=request.get("MaxRecords", 50))
        wanted = filters.predicate(Filters, {}, lambda group: group.tags, wildcards=False)

        def read():
            named = (g for g in self._region.view(KIND) if names is None or g.id in names)
            return [self._shape(group) for group in named if wanted(group)]

        return self._page(request, "AutoScalingGroups", read)

    def delete_auto_scaling_group(self, AutoScalingGroupName, ForceDelete=False):
        """Like AWS, this pays no heed to its instances' termination protection."""
        group = self._region.known(KIND, AutoScalingGroupName)
        if group.undeletable:
            raise aws_error(group.undeletable)
        if not ForceDelete and any(child.alive for child in group.children):
            raise aws_error("ResourceInUse", "there are instances still in the group")
        if group.alive:
            self._region.remove_group(group)
        return {}

    def _shape(self, group):
        templates = shapes.templates(group)
        place = f"{self._region.name}:{self._region.account}"
        return {
            "AutoScalingGroupName": group.id,
            "AutoScalingGroupARN": f"arn:aws:autoscaling:{place}:autoScalingGroup:0:"
            f"autoScalingGroupName/{group.id}",
            "DesiredCapacity": group.size,
            "CreatedTime": shapes.moment(group.born),
            "Instances": [
                {
                    "InstanceId": child.id,
                    "LifecycleState": "InService" if child.alive else "Terminating",
                }
                for child in group.children
                if child.ended is None
            ],
            "Tags": _tags(group),
            **({"LaunchTemplate": templates[0]} if templates else {}),
            **({} if group.alive else {"Status": "Delete in progress"}),
        }

    def _page(self, request, reply_key, read):
        if not 1 <= request.setdefault("MaxRecords", 50) <= 100:
            raise aws_error("ValidationError", "MaxRecords must be from 1 to 100")
        rows, rest = self._region.pages.page(request, read)
        return {reply_key: rows, **rest}


def _tags(group):
    return [
        {
            "ResourceId": group.id,
            "ResourceType": KIND,
            "Key": key,
            "Value": value,
            "PropagateAtLaunch": key in group.child_tags,
        }
        for key, value in group.tags.items()
    ]
