"""`leaksweep adopt NAME`, with no --instance."""

import pytest

from leaksweep.cli import adopting, aws
from tests.support.cli import shell

MEMBER = "210987654321"
RAY = {"ray-cluster-name": "tune"}


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """The account also has eu-west-1, which the stack does not watch."""
    settings = {"regions": "us-east-1,us-west-2", "accounts": MEMBER}
    with shell(monkeypatch, capsys, tmp_path, **settings) as running:
        yield running


def tagged(cli):
    nodes = (node for region in cli.aws.regions.values() for node in region.alive())
    return [node for node in nodes if "leaksweep-intent" in node.tags]


def test_it_takes_the_whole_cluster_and_nothing_else(cli):
    west = cli.world.ec2("us-west-2")
    nodes = west.instances(3, RAY)
    west.stop(nodes[0])
    west.instance({"ray-cluster-name": "tune-2", "Name": "tune"})
    planned = cli("adopt tune --ttl 1h --dry-run")
    assert all(node.id in planned.out for node in nodes) and not cli.aws.calls_to(writes=True)
    operations = {call.operation for call in cli.aws.calls if call.service != "dynamodb"}
    assert operations == {"describe_regions", "describe_instances"}

    adopted = cli("adopt ' TUNE ' --ttl 1h --json").json
    assert (adopted["name"], adopted["regions"], tagged(cli)) == ("tune", ["us-west-2"], nodes)
    assert cli("adopt tune --ttl 1h --json").json["repeated"]


def test_every_name_and_command_that_scan_shows_means_that_cluster(cli):
    for name in ("my box", "test", "test", "Web", "web", "a b", "a-b", ""):
        cli.world.ec2().instance({"Name": name})
    found = cli("scan --json").json
    for cluster in found["clusters"]:
        for line in (cluster["adopt"], f"adopt {cluster['adopt_as']} --forever"):
            plan = cli(f"{line} --dry-run --json").json
            assert plan["name"] == cluster["adopt_as"]
            assert [each["id"] for each in plan["takes"]] == [cluster["instances"][0]["id"]]
    assert cli("adopt 'my box' --forever --dry-run --json").json["name"] == "my-box"
    assert sum("--instance" not in item["adopt"] for item in found["items"]) == 1
    for item in found["items"]:
        cli(item["adopt"])
    assert len(tagged(cli)) == 8


@pytest.mark.parametrize(
    ("first", "second", "region"),
    [
        (RAY, RAY, "us-west-2"),
        (RAY, RAY, "eu-west-1"),
        (RAY, {"skypilot-cluster-name": "tune"}, "us-east-1"),
        ({"Name": "tune"}, {"Name": "tune"}, "us-east-1"),
        (RAY, {"ray-cluster-name": "Tune"}, "us-east-1"),
    ],
    ids=["two regions", "an unwatched region", "two launchers", "one Name tag", "another case"],
)
def test_an_ambiguous_name_is_refused_with_names_that_choose(cli, first, second, region):
    wanted, other = cli.world.ec2().instance(first), cli.world.ec2(region).instance(second)
    told = cli("adopt tune --forever --yes", 2).err
    assert "could mean 2 clusters" in told and other.id in told and region in told
    assert ("--region" in told) == (region != "us-east-1") and "--instance" in told
    assert not cli.aws.calls_to(writes=True)

    assert f"tune.{wanted.id} (" in told
    cli(f"adopt tune.{wanted.id} --forever")
    assert tagged(cli) == [wanted]


def test_a_region_chooses_between_namesakes(cli):
    _, west = (cli.world.ec2(name).instance(RAY) for name in ("us-east-1", "us-west-2"))
    cli("adopt tune --forever --region US-WEST-2")
    assert tagged(cli) == [west]


def test_an_unreadable_region_may_hide_a_namesake(cli):
    node = cli.world.ec2().instance(RAY)
    cli.world.ec2("us-west-2").denied = True
    error = cli("adopt tune --forever --json", 4).json["error"]
    assert "us-west-2 could not be read" in error["message"]
    assert "give --region us-east-1" in error["message"] and not cli.aws.calls_to(writes=True)
    cli("adopt tune --forever --region us-east-1")
    assert tagged(cli) == [node]


def test_a_region_that_the_stack_does_not_watch_may_be_unreadable_unless_it_is_named(cli):
    node = cli.world.ec2().instance(RAY)
    cli.world.ec2("eu-west-1").denied = True
    cli("adopt tune --forever --region us-east-1,eu-west-1", 4)
    cli("adopt tune --forever")
    assert tagged(cli) == [node]


def test_a_listing_that_breaks_off_adopts_no_half_cluster(cli):
    cli.world.ec2().instances(6, RAY)
    cli.world.faults.page_size = 5
    cli.aws.fail("describe_instances", skip=1)
    cli("adopt tune --forever --region us-east-1", 4)
    assert not cli.aws.calls_to(writes=True)


def test_a_repeat_finishes_a_fleet_that_was_half_tagged(cli, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    fleet = cli.world.ec2().fleet(size=3)
    monkeypatch.setattr(adopting, "_BATCH", 2)
    cli.aws.on("create_tags", interrupt, skip=1)
    cli(f"adopt {fleet.id} --forever --with-group", 130)
    adopted = cli(f"adopt {fleet.id} --forever --with-group --json").json
    assert {each.tags["leaksweep-intent"] for each in (fleet, *fleet.children)} == {adopted["id"]}


@pytest.mark.parametrize("shape", ["named", "nameless", "fleet"])
def test_an_adopted_cluster_keeps_its_name_so_the_command_can_be_repeated(cli, shape):
    ec2 = cli.world.ec2()
    name = {
        "named": lambda: ec2.instance({"Name": "gpu box"}).tags["Name"],
        "nameless": lambda: ec2.instance().id,
        "fleet": lambda: ec2.fleet(size=2).id,
    }[shape]()
    [before] = cli("scan --json").json["items"]
    intent = cli(f"adopt '{name}' --ttl 1h --json").json["id"]

    found = cli("scan --json").json
    [cluster], [item] = found["clusters"], found["items"]
    assert (cluster["name"], cluster["launcher"], cluster["label"]) == (intent, "leaksweep", name)
    assert item == before | {"intents": [intent]}
    assert f"has the tag of intent {intent}" in cli("scan").line(name)
    for each in (name, intent):
        again = cli(f"adopt '{each}' --ttl 1h --json").json
        assert (again["id"], again["repeated"]) == (intent, True)


def test_a_repeat_never_takes_a_namesake_that_was_launched_since(cli):
    first = cli.world.ec2().instance({"Name": "box"})
    intent = cli(f"adopt mine --ttl 1h --instance {first.id} --json").json["id"]
    cli.world.ec2().instance({"Name": "box"})
    told = cli("adopt box --ttl 1h", 2).err
    assert "could mean 2 clusters" in told and f"has the tag of intent {intent}" in told
    assert tagged(cli) == [first]


def test_an_intent_whose_instances_have_different_names_answers_to_none_of_them(cli):
    ids = ",".join(cli.world.ec2().instance({"Name": name}).id for name in ("web", "db"))
    intent = cli(f"adopt shop --forever --instance {ids} --json").json["id"]
    assert [item["name"] for item in cli("scan --json").json["items"]] == [intent]
    assert "no cluster of instances" in cli("adopt web --forever", 2).err


def test_candidates_are_listed_by_region(cli):
    for region in ("us-west-2", "eu-west-1", "us-east-1"):
        cli.world.ec2(region).instance(RAY)
    told = cli("adopt tune --forever", 2).err
    assert told.index("eu-west-1") < told.index("us-east-1") < told.index("us-west-2")


@pytest.mark.parametrize("by_id", [False, True])
def test_a_namesakes_intent_is_not_offered_for_teardown(cli, by_id):
    east, west = (cli.world.ec2(name).instance(RAY) for name in ("us-east-1", "us-west-2"))
    intent = cli("adopt tune --forever --region us-east-1 --json").json["id"]
    which = f"--instance {west.id}" if by_id else "--region us-west-2"
    error = cli(f"adopt tune --forever {which} --json", 3).json["error"]
    assert (error["code"], error["intent"], tagged(cli)) == ("exists", intent, [east])
    assert "down" not in error["message"].replace(intent, "")
    assert ("under another name" if by_id else f"as tune.{west.id}") in error["message"]
    cli(f"adopt tune.{west.id} --forever")
    assert tagged(cli) == [east, west]


def test_a_launched_cluster_is_said_to_have_its_intent_already(cli):
    intent = cli("open tune --ttl 1h --json").json["id"]
    cli.world.ec2().instance(RAY | {"leaksweep-intent": intent})
    assert cli("adopt tune --forever", 3).err.strip() == (
        f"leaksweep: tune already has the live intent {intent}. "
        f"`leaksweep lifetime {intent}` changes how long it lives"
    )
    joined = cli.world.ec2().instance(RAY)
    assert f"Its tag is missing from {joined.id}," in cli("adopt tune --forever", 3).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tun --forever", "no cluster of instances is called 'tun'"),
        ("tune.i-0123456789abcdef0 --forever", "no cluster of instances"),
        ("checkpoints --forever", "Only instances can be adopted"),
        ("'' --forever", "NAME is empty"),
        ("tune", "either --ttl or --forever"),
        ("tune --ttl 2", "no unit"),
        ("tune --forever --region ''", "--region is empty"),
        ("tune --forever --instance ''", "at least one instance"),  # An unset shell variable.
        (f"tune --forever --account {MEMBER} --dry-run", "--tag-profile"),
    ],
)
def test_bad_input_adopts_nothing(cli, arguments, cause):
    cli.world.ec2().instance(RAY)
    assert cause in cli(f"adopt {arguments}", 2).err
    assert not cli.aws.calls_to(writes=True)


def test_another_accounts_cluster_is_found_with_the_named_profile(cli, monkeypatch, tmp_path):
    def clients_of(_, session):
        role = f"arn:aws:iam::{session.get_credentials().access_key}:role/tagger"
        return lambda service, region, _: cli.aws.clients(service, region, role)

    profiles = tmp_path / "credentials"
    profiles.write_text(f"[member]\naws_access_key_id={MEMBER}\naws_secret_access_key=x\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(profiles))
    monkeypatch.setattr(aws, "BotoClients", clients_of)
    cli.world.ec2().instance(RAY)
    theirs = cli.world.ec2(account=MEMBER).instance(RAY)
    cli(f"adopt tune --forever --account {MEMBER} --tag-profile member")
    assert tagged(cli) == [theirs]
