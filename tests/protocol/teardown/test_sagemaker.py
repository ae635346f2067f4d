"""SageMaker's jobs and Studio apps, and the names whose capitals an ARN may lack."""

import pytest

from tests.fakes.services import make
from tests.fakes.services.sagemaker import JOBS, RARE_JOBS
from tests.fakes.world import World
from tests.protocol.scenes import (
    HOUR,
    KEEP,
    MINUTE,
    alive,
    coast,
    deletes,
    down,
    ended_with,
    named,
    paged,
)

STARTERS = ["hyper-parameter-tuning-job", "automl-job"]
NAMED = ["endpoint", "notebook-instance", "training-job", "hyper-parameter-tuning-job"]


@pytest.fixture
def world():
    return World(kinds="all")


def commands(world):
    [left] = world.events("left_behind")
    return [each["delete_command"] for each in left["remnants"]]


@pytest.mark.parametrize("kind", JOBS)
def test_job_is_stopped_and_one_that_has_finished_is_not_named(world, kind):
    def build(region, tags):
        region.stop(make.one(region, kind, tags))
        return make.one(region, kind, tags)

    intent, job = ended_with(world, build)
    coast(world, 30 * MINUTE)

    assert job.state == "stopped"
    assert len(deletes(world)) == 1
    assert world.intent(intent).state == "closed"
    assert world.events("left_behind") == paged(world) == []


@pytest.mark.parametrize("kind", RARE_JOBS)
def test_rare_job_is_stopped_once_the_tagging_api_shows_it(world, kind):
    world.faults.tagging_lag = 20 * MINUTE
    _, job = ended_with(world, lambda region, tags: make.one(region, kind, tags))
    world.run(30 * MINUTE)
    assert not job.alive


def test_hourly_listing_makes_one_call_for_each_common_kind_of_job(world):
    world.launch(ttl="30d")
    world.run(30 * MINUTE)
    world.aws.calls.clear()
    world.run(HOUR)
    asked = [c.operation for c in world.aws.calls_to(service="sagemaker", region="us-east-1")]
    assert len([each for each in asked if each.endswith("_jobs")]) == len(JOBS) - len(RARE_JOBS)


def test_listing_that_is_denied_hides_no_other_kind_of_job_and_is_told(world):
    world.aws.fail("list_auto_ml_jobs", "AccessDeniedException", times=None)
    _, job = ended_with(world, lambda region, tags: make.sagemaker(region, "transform-job", tags))
    coast(world, 2 * HOUR)
    assert not job.alive
    assert world.events("region_unreadable")


def test_region_that_lacks_a_kind_of_job_is_not_unreadable(world):
    world.ec2().lacks = {"sagemaker-automl-job"}
    intent, job = ended_with(world, lambda r, tags: make.sagemaker(r, "processing-job", tags))
    world.run(20 * MINUTE)
    assert not job.alive and world.intent(intent).state == "closed"
    assert world.events("region_unreadable") == []


@pytest.mark.parametrize("starter", STARTERS)
@pytest.mark.parametrize("kept", [None, "starter", "trial"])
def test_search_and_its_trials_go_or_stay_together(world, starter, kept):
    def build(region, tags):
        search = make.sagemaker(region, starter, tags | (KEEP if kept == "starter" else {}))
        own = (tags | (KEEP if kept == "trial" else {}), tags, {})
        return [search, *(make.sagemaker(region, "training-job", t, parent=search) for t in own)]

    intent, jobs = ended_with(world, build)
    coast(world, 30 * MINUTE)

    assert alive(world, jobs) == (jobs if kept else [])
    assert world.intent(intent).state == "closed"
    assert paged(world) == []


@pytest.mark.parametrize(
    ("what", "command"),
    [
        ("processing-job", "stop-processing-job --processing-job-name"),
        ("automl-job", "stop-auto-ml-job --auto-ml-job-name"),
        ("inference-recommendations-job", "stop-inference-recommendations-job --job-name"),
        ("endpoint", "delete-endpoint --endpoint-name"),
    ],
)
def test_what_is_only_reported_gets_a_command_with_its_real_name(what, command):
    world = World()
    ended_with(world, lambda region, tags: make.sagemaker(region, what, tags, name="Big-Run"))
    world.run(30 * MINUTE)
    assert commands(world) == [f"aws sagemaker {command} Big-Run --region us-east-1"]


@pytest.mark.parametrize(
    ("build", "usd_per_hour"),
    [
        (lambda region, tags: make.sagemaker(region, "processing-job", tags), 4 * 1.43),
        (lambda region, tags: make.sagemaker(region, "transform-job", tags), 4 * 1.44),
        (lambda region, tags: make.reported(region, "sagemaker-app", tags), 1.45),
    ],
    ids=["processing", "transform", "app"],
)
def test_what_is_only_reported_has_its_own_price(build, usd_per_hour):
    world = World()
    ended_with(world, build)
    world.run(30 * MINUTE)
    [left] = world.events("left_behind")
    assert [each["usd_per_hour"] for each in left["remnants"]] == [pytest.approx(usd_per_hour)]


@pytest.mark.parametrize(
    ("facts", "owner"),
    [({}, "space"), ({"SpaceName": None, "UserProfileName": "lab"}, "user-profile")],
)
def test_studio_app_is_named_with_its_command_and_left_running(world, facts, owner):
    def build(region, tags):
        make.reported(region, "sagemaker-app", tags, facts={"Status": "Deleted"})
        return make.reported(region, "sagemaker-app", tags, name="default", facts=facts)

    _, app = ended_with(world, build)
    world.run(30 * MINUTE)

    assert app.alive
    assert commands(world) == [
        f"aws sagemaker delete-app --domain-id d-1 --{owner}-name lab --app-type JupyterLab "
        "--app-name default --region us-east-1"
    ]


@pytest.mark.parametrize("what", NAMED)
@pytest.mark.parametrize("tags_under", ["big-run", "Big-Run"])
def test_name_with_capitals_that_its_arn_lacks_is_torn_down(world, what, tags_under):
    def build(region, tags):
        made = make.sagemaker(region, what, tags, name="Big-Run")
        made.tags_under = made.id.replace("big-run", tags_under)
        return made

    intent, made = ended_with(world, build)
    coast(world, 30 * MINUTE)

    assert not made.alive
    assert world.intent(intent).state == "closed"
    assert paged(world) == []


@pytest.mark.parametrize("what", NAMED)
def test_member_is_not_gone_because_its_tags_are_said_not_to_exist(world, what):
    intent = world.open(ttl="1d")
    made = make.sagemaker(world.ec2(), what, world.tags(intent))
    world.up(intent)
    world.sweep_on_request()
    made.tags_under = "another spelling"

    down(world, intent)
    coast(world, 2 * HOUR)

    assert world.intent(intent).gate == "shut"
    assert named(world, "teardown_failed") == {made.id}


@pytest.mark.parametrize("kind", ["hyperpod-cluster", "sagemaker-app"])
def test_reported_kind_is_still_named_if_its_tags_are_said_not_to_exist(world, kind):
    _, made = ended_with(world, lambda r, tags: make.reported(r, kind, tags, tags_under="another"))
    coast(world, 2 * HOUR)
    assert made.id in named(world, "left_behind")


def test_one_whose_tags_cannot_be_read_hides_no_other(world):
    world.faults.tagging_lag = 24 * HOUR

    def build(region, tags):
        make.sagemaker(region, "endpoint", tags_under="another spelling")
        return make.sagemaker(region, "endpoint", tags)

    _, ours = ended_with(world, build)
    coast(world, 2 * HOUR)

    assert not ours.alive
    assert world.events("region_unreadable")
