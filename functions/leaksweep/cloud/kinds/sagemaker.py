"""SageMaker's kinds, apart from its jobs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Json, Read, code_of
from leaksweep.cloud.driver import Describer
from leaksweep.cloud.kinds import _sagemaker
from leaksweep.cloud.kinds._sagemaker import Family
from leaksweep.cloud.region import Region
from leaksweep.domain.observe.outcomes import Progress, Working
from leaksweep.domain.observe.resources import ACTIVE, DELETING, ENDING, STOPPED, Resource
from leaksweep.domain.safety import Permit

_COMPONENTS = Read("sagemaker", "ListInferenceComponents")
_CONFIG = Read("sagemaker", "DescribeEndpointConfig")
_BUSY = ("Creating", "Updating", "SystemUpdating", "RollingBack")
_NOTEBOOK_STATES = {"Stopping": ENDING, "Stopped": STOPPED, "Failed": STOPPED, "Deleting": DELETING}
_APPS = Read("sagemaker", "ListApps")
_APP = Read("sagemaker", "DescribeApp")
_APP_OVER = (None, "Deleted", "Failed")
_HYPERPOD = Read("sagemaker", "DescribeCluster")
HYPERPODS = Read("sagemaker", "ListClusters")
HYPERPOD_READS = (HYPERPODS, _HYPERPOD)


class Components(Family):
    """Inference components: the models that share an endpoint's instances."""

    def from_item(self, region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
        status = item.get("InferenceComponentStatus")
        state = DELETING if status == "Deleting" else ACTIVE
        busy = f"its status is {status}" if status in ("Creating", "Updating") else ""
        return self.resource(region, arn, item, tags, state, part_of=item["EndpointArn"], busy=busy)


class Endpoints(Family):
    """One goes after its inference components. Its models and config stay."""

    def from_item(self, region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
        name, status = item["EndpointName"], item["EndpointStatus"]
        config_name = item.get("EndpointConfigName")
        config = config_name and _sagemaker.read(region, _CONFIG, EndpointConfigName=config_name)
        variants = config["ProductionVariants"] if config else []
        # Only an endpoint whose variants name no model can have components.
        plain = variants and all(each.get("ModelName") for each in variants)
        return self.resource(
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

    def advance(self, region: Region, permit: Permit) -> Progress:
        if permit.resource.parts and _components(region, permit.resource.name):
            return Working("it waits for its inference components to go")
        return super().advance(region, permit)


def _components(region: Region, name: str) -> tuple[str, ...]:
    listed = region.items(_COMPONENTS, "InferenceComponents", EndpointNameEquals=name)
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


class Notebooks(Family):
    """They are only stopped, because the disk holds a person's files."""

    def from_item(self, region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
        status, size = item["NotebookInstanceStatus"], item.get("InstanceType", "")
        state = _NOTEBOOK_STATES.get(status, ACTIVE)
        units = {} if state == STOPPED else {f"sagemaker-notebook:{size}": 1}
        if disk := item.get("VolumeSizeInGB"):  # It bills even while the notebook is stopped.
            units["notebook-storage:"] = disk
        return self.resource(
            region,
            arn,
            item,
            tags,
            state,
            type=size,
            untouchable="is stopped, and keeps its disk" if state == STOPPED else None,
            busy="" if status == "InService" else f"its status is {status}",
            units=units or None,
        )


class Apps(Describer):
    """Studio apps, such as a JupyterLab space's instance. They are only reported."""

    reads = (_APPS, _APP, _sagemaker.TAGS)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        """Only a listing tells whether the name in an ARN is a space's or a user's."""
        wanted = {each.partition("/")[2].lower(): each for each in ids}
        for names in app_names(region):
            if arn := wanted.get("/".join(names.values()).lower()):
                yield from app(region, names, arn)


def app_names(region: Region) -> Iterator[dict[str, str]]:
    """Yield the names that identify each app, in the order of its ARN."""
    for each in region.items(_APPS, "Apps", MaxResults=100):
        if each["Status"] not in _APP_OVER:
            owner = "SpaceName" if each.get("SpaceName") else "UserProfileName"
            yield {key: each[key] for key in ("DomainId", owner, "AppType", "AppName")}


def app(region: Region, names: dict[str, str], arn: str = "") -> Iterator[Resource]:
    item = _app_item(region, names)
    if item.get("Status") in _APP_OVER:
        return
    arn = arn or item["AppArn"]
    spellings = item["AppArn"], arn
    tags = _sagemaker.tags(region, lambda: _app_item(region, names).get("Status"), *spellings)
    size = item.get("ResourceSpec", {}).get("InstanceType", "")
    units = {f"sagemaker-app:{names['AppType']}-{size}": 1} if size else None
    owner = "space" if "SpaceName" in names else "user-profile"
    if tags is not None:
        yield Resource(
            arn,
            region.name,
            DELETING if item["Status"] == "Deleting" else ACTIVE,
            tags,
            item["CreationTime"].timestamp(),
            type=size,
            name="/".join([owner, *list(names.values())[1:]]),
            units={} if size == "system" else units,  # Studio Classic's own server is free.
        )


def _app_item(region: Region, names: dict[str, str]) -> Json:
    return _sagemaker.read(region, _APP, **names) or {}


class HyperPodClusters(Describer):
    """They are only reported."""

    reads = (*HYPERPOD_READS, _sagemaker.TAGS)

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for each in region.items(HYPERPODS, "ClusterSummaries"):
            if each["ClusterArn"] in ids:
                yield from hyperpod(region, each)


def hyperpod(region: Region, summary: Json) -> Iterator[Resource]:
    arn, name = summary["ClusterArn"], summary["ClusterName"]
    if not (item := _hyperpod_item(region, name)):
        return
    tags = _sagemaker.tags(region, lambda: _hyperpod_item(region, name).get("ClusterStatus"), arn)
    if tags is not None:
        units: Counter[str] = Counter()
        for group in item["InstanceGroups"]:
            size = group.get("InstanceType", "")
            units[f"sagemaker-cluster:{size}"] += group.get("CurrentCount", 0)
        state = DELETING if item["ClusterStatus"] == "Deleting" else ACTIVE
        born = summary["CreationTime"].timestamp()
        yield Resource(arn, region.name, state, tags, born, name=name, units=units or None)


def _hyperpod_item(region: Region, name: str) -> Json:
    return _sagemaker.read(region, _HYPERPOD, ClusterName=name) or {}


def hyperpods_on_eks(region: Region) -> list[tuple[str, str]]:
    """Return the ARN of each one that runs on an EKS cluster, with that cluster's."""
    try:
        listed = list(region.items(HYPERPODS, "ClusterSummaries"))
    except ClientError as error:
        if code_of(error) == "UnknownOperationException":  # The region has no HyperPod.
            return []
        raise
    pairs = []
    for each in listed:
        item = _hyperpod_item(region, each["ClusterName"])
        eks = (item.get("Orchestrator") or {}).get("Eks")
        if eks and item["ClusterStatus"] != "Deleting":
            pairs.append((each["ClusterArn"], eks["ClusterArn"]))
    return pairs


ENDPOINTS = Endpoints("Delete", "Endpoint", _CONFIG, _COMPONENTS)
NOTEBOOKS = Notebooks("Stop", "NotebookInstance")
DRIVERS = {
    "sagemaker-component": Components("Delete", "InferenceComponent"),
    "sagemaker-endpoint": ENDPOINTS,
    "sagemaker-notebook": NOTEBOOKS,
    "sagemaker-app": Apps(),
    "hyperpod-cluster": HyperPodClusters(),
}
