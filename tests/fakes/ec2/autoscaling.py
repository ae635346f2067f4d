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

    def describe_warm_pool(self, AutoScalingGroupName, **request):
        def read():
            pool = self._region.known(KIND, AutoScalingGroupName).warm or ()
            return [{"InstanceId": each.id} for each in pool if each.ended is None]

        return self._page(request, "Instances", read)

    def describe_launch_configurations(self, LaunchConfigurationNames, **request):
        """A group's launch configuration has the group's name."""
        filters.check_ids(LaunchConfigurationNames, limit=50)

        def read():
            groups = (g for g in self._region.view(KIND) if g.id in LaunchConfigurationNames)
            return [_configuration(group) for group in groups if group.configuration is not None]

        return self._page(request, "LaunchConfigurations", read)

    def create_or_update_tags(self, Tags):
        for tag in Tags:
            group = self._region.known(tag["ResourceType"], tag["ResourceId"])
            self._region.tag(group, {tag["Key"]: tag["Value"]})
            group.child_tags = {k: v for k, v in group.child_tags.items() if k != tag["Key"]}
            if tag["PropagateAtLaunch"]:
                group.child_tags[tag["Key"]] = tag["Value"]
        return {}

    def delete_auto_scaling_group(self, AutoScalingGroupName, ForceDelete=False):
        """Like AWS, this pays no heed to its instances' termination protection."""
        group = self._region.known(KIND, AutoScalingGroupName)
        if group.managed_by:
            raise aws_error("AccessDenied", "only its operator may change it")
        if group.undeletable:
            raise aws_error(group.undeletable)
        protection = group.facts.get("DeletionProtection")
        if protection == "prevent-all-deletion" or (
            ForceDelete and protection not in (None, "none")
        ):
            raise aws_error("ValidationError", "the request is not valid")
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
                if child.ended is None and child not in (group.warm or ())
            ],
            "Tags": _tags(group),
            "TargetGroupARNs": [each.id for each in shapes.of_kind(group.uses, "target-group")],
            "LoadBalancerNames": [e.name for e in shapes.of_kind(group.uses, "classic-balancer")],
            **({"LaunchTemplate": templates[0]} if templates else {}),
            **_options(group),
            **({} if group.alive else {"Status": "Delete in progress"}),
        }

    def _page(self, request, reply_key, read):
        if not 1 <= request.setdefault("MaxRecords", 50) <= 100:
            raise aws_error("ValidationError", "MaxRecords must be from 1 to 100")
        rows, rest = self._region.pages.page(request, read)
        return {reply_key: rows, **rest}


def _options(group):
    options = {}
    for placement in shapes.of_kind(group.uses, "placement-group"):
        options["PlacementGroup"] = placement.name
    if reservations := shapes.of_kind(group.uses, "capacity-reservation"):
        target = {"CapacityReservationIds": [each.id for each in reservations]}
        options["CapacityReservationSpecification"] = {"CapacityReservationTarget": target}
    if group.overrides:
        specifications = ({"LaunchTemplateName": each.name} for each in group.overrides)
        overrides = [{"LaunchTemplateSpecification": each} for each in specifications]
        options["MixedInstancesPolicy"] = {"LaunchTemplate": {"Overrides": overrides}}
    if group.configuration is not None:
        options["LaunchConfigurationName"] = group.id
    if group.warm is not None:
        options["WarmPoolConfiguration"] = {"PoolState": "Stopped"}
    if group.managed_by:
        options["Operator"] = {"Principal": group.managed_by}
    return options | group.facts


def _configuration(group):
    keys = shapes.of_kind(group.configuration, "key-pair")
    return {
        "LaunchConfigurationName": group.id,
        "KeyName": keys[0].name if keys else "",
        "SecurityGroups": [g.id for g in shapes.of_kind(group.configuration, "security-group")],
    }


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
