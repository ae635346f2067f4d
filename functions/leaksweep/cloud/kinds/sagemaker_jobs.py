"""SageMaker's jobs that bill by the hour. They are stopped, and one driver serves them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from botocore.exceptions import ClientError

from leaksweep.cloud.calls import Json, code_of
from leaksweep.cloud.kinds._sagemaker import Family
from leaksweep.cloud.region import Region
from leaksweep.cloud.sources import TagsById
from leaksweep.domain.basics.durations import DAY
from leaksweep.domain.basics.names import KEEP_TAG
from leaksweep.domain.observe.outcomes import Progress, Requested
from leaksweep.domain.observe.resources import ACTIVE, ENDED, ENDING, Resource
from leaksweep.domain.safety import Permit

_LOOKBACK = 56 * DAY  # A job may wait for 28 days, and then run for as long.
_OVER = ("stopped", "completed", "failed", "deleting", "deleted", "deletefailed")
_STATES = {"stopping": ENDING} | dict.fromkeys(_OVER, ENDED)
_IN_PROGRESS = {"StatusEquals": "InProgress"}


class Jobs(Family):
    lookback = _LOOKBACK

    def __init__(self, operation: str, common: bool = True, price: str = "", **names: str) -> None:
        """The Tagging API finds a kind that is not `common`, which saves a call in each region.

        One with a `price` runs instances of its own.
        """
        super().__init__("Stop", operation, **{"key": f"{operation}Summaries", **names})
        self.common, self._price = common, price

    def listed(self, region: Region, **filters: Any) -> Iterator[Json]:
        """SageMaker filters each page by status, so without a date it pages through every job."""
        filters.setdefault("CreationTimeAfter", int(region.clock.now() - _LOOKBACK))
        return super().listed(region, **filters)

    def tags_by_id(self, region: Region, since: float) -> TagsById:
        """List every common kind of job. One listing that fails hides no other (P8)."""
        failure = None
        for driver in (each for each in DRIVERS.values() if each.common):
            try:
                yield from driver.with_tags(region, driver.running(region, since))
            except ClientError as error:
                failure = failure or error
        if failure:
            raise failure

    def running(self, region: Region, since: float = 0) -> Iterator[Json]:
        after = int(max(since, region.clock.now() - _LOOKBACK))
        status = _IN_PROGRESS if self.common else {}  # The rare kinds have several words for it.
        try:
            jobs = self.listed(region, CreationTimeAfter=after, **status)
            yield from (each for each in jobs if self._state(each) == ACTIVE)
        except ClientError as error:
            if code_of(error) != "UnknownOperationException":  # The region has no such jobs.
                raise

    def describe(self, region: Region, ids: Sequence[str]) -> Iterator[Resource]:
        for arn, item, tags in self.described(region, ids):
            found = self.from_item(region, arn, item, tags)
            if self.common and not self._price and found.tag and found.state == ACTIVE:
                kept = (job for job, starters in region.recent(_kept) if arn.lower() in starters)
                found = replace(found, parts=tuple(kept))  # Its stop would stop them too.
            yield found

    def from_item(self, region: Region, arn: str, item: Json, tags: dict[str, str]) -> Resource:
        machines = (
            item.get("ResourceConfig")
            or item.get("TransformResources")
            or item.get("ProcessingResources", {}).get("ClusterConfig", {})
        )
        size, count = machines.get("InstanceType", ""), machines.get("InstanceCount", 1)
        units = {f"sagemaker-{self._price}:{size}": count} if size else None
        whole = next(iter(_starters(item)), "") if self._price else ""
        facts = {"type": size, "part_of": whole, "units": units}
        return self.resource(region, arn, item, tags, self._state(item), **facts)

    def advance(self, region: Region, permit: Permit) -> Progress:
        region.delete(self.deletes[0], permit, **{f"{self.noun}Name": permit.resource.name})
        return Requested()

    def _state(self, item: Json) -> str:
        status = item.get(f"{self.noun}Status") or item["Status"]
        return _STATES.get(status.lower(), ACTIVE)


def _starters(item: Json) -> list[str]:
    """Return the jobs that started this one, the outermost first."""
    return [item[key] for key in ("AutoMLJobArn", "TuningJobArn") if item.get(key)]


def _kept(region: Region) -> list[tuple[str, list[str]]]:
    """Return each running job that bears the keep tag, with those that started it."""
    kept = []
    for driver in (DRIVERS[f"sagemaker-{w}-job"] for w in ("training", "processing", "transform")):
        tagged = driver.with_tags(region, driver.running(region))
        arns = [arn for arn, tags in tagged if KEEP_TAG in tags]
        for arn, item, _ in driver.described(region, arns):
            kept.append((arn, [each.lower() for each in _starters(item)]))
    return kept


# fmt: off
DRIVERS = {f"sagemaker-{word}-job": driver for word, driver in {
    "automl": Jobs("AutoMLJob", version="V2"),  # That version describes the jobs of both.
    "hyper-parameter-tuning": Jobs("HyperParameterTuningJob"),
    "training": Jobs("TrainingJob", price="training"),
    "processing": Jobs("ProcessingJob", price="processing"),
    "transform": Jobs("TransformJob", price="transform"),
    "optimization": Jobs("OptimizationJob", common=False),
    "ai-benchmark": Jobs("AIBenchmarkJob", common=False, key="AIBenchmarkJobs"),
    "ai-recommendation": Jobs("AIRecommendationJob", common=False, key="AIRecommendationJobs"),
    "inference-recommendations": Jobs(
        "InferenceRecommendationsJob", common=False, noun="Job", key="InferenceRecommendationsJobs"
    ),
}.items()}
# fmt: on
