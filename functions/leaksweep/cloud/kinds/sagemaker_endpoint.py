"""SageMaker endpoints. One goes after its inference components. Its models and config stay."""

from collections import Counter
from collections.abc import Iterator, Sequence

from leaksweep.cloud.calls import Delete, Json, Read
from leaksweep.cloud.driver import Driver, delete_or_wait
from leaksweep.cloud.kinds import _sagemaker, sagemaker_component
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import ServiceSource, TagsById
from leaksweep.domain.observe.outcomes import Progress, Working
from leaksweep.domain.observe.resources import ACTIVE, DELETING, Resource
from leaksweep.domain.safety import Permit

LIST = Read("sagemaker", "ListEndpoints")
DESCRIBE = Read("sagemaker", "DescribeEndpoint")
FAMILY = _sagemaker.Family("Endpoint", LIST, "Endpoints", DESCRIBE)
_CONFIG = Read("sagemaker", "DescribeEndpointConfig")
DELETE = Delete("sagemaker", "DeleteEndpoint")
_BUSY = ("Creating", "Updating", "SystemUpdating", "RollingBack")


class Endpoints(Driver, ServiceSource):
    reads = (*FAMILY.reads, _CONFIG, sagemaker_component.LIST)
    deletes = (DELETE,)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        return FAMILY.tags_by_id(region, FAMILY.listed(region), since)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, item, tags in FAMILY.described(region, ids):
            yield _endpoint(region, arn, item, tags)

    def advance(self, region: Region, permit: Permit) -> Progress:
        found = permit.resource
        if found.parts and _components(region, found.name):
            return Working("it waits for its inference components to go")
        return delete_or_wait(region, DELETE, permit, EndpointName=found.name)


def _endpoint(region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
    name, status = item["EndpointName"], item["EndpointStatus"]
    config_name = item.get("EndpointConfigName")
    config = config_name and _sagemaker.read(region, _CONFIG, EndpointConfigName=config_name)
    variants = config["ProductionVariants"] if config else []
    # Only an endpoint whose variants name no model can have components.
    plain = variants and all(each.get("ModelName") for each in variants)
    return FAMILY.resource(
        region,
        arn,
        item,
        tags,
        DELETING if status == "Deleting" else ACTIVE,
        type=variants[0].get("InstanceType", "") if variants else "",
        parts=() if plain else _components(region, name),
        busy=f"its status is {status}" if status in _BUSY else "",
        units=_units(item, variants),
    )


def _components(region: Region, name: str) -> tuple[str, ...]:
    listed = region.items(sagemaker_component.LIST, "InferenceComponents", EndpointNameEquals=name)
    return tuple(each["InferenceComponentArn"] for each in listed)


def _units(item: Json, variants: Sequence[Json]) -> Counter[str] | None:
    """A serverless variant has no instance type, and no price by the hour."""
    now = {
        e["VariantName"]: e.get("CurrentInstanceCount") for e in item.get("ProductionVariants", ())
    }
    units: Counter[str] = Counter()
    for each in (variant for variant in variants if variant.get("InstanceType")):
        count = now.get(each["VariantName"])
        count = each.get("InitialInstanceCount", 0) if count is None else count
        units[f"sagemaker-endpoint:{each['InstanceType']}"] += count
    return units or None


DRIVER = Endpoints()
