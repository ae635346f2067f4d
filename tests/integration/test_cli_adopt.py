"""`leaksweep adopt`."""

import pytest

from leaksweep.cli import adopting, aws
from tests.support.cli import ids, shell

MEMBER = "210987654321"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    settings = {"regions": "us-east-1,us-west-2", "accounts": MEMBER}
    with shell(monkeypatch, capsys, tmp_path, **settings) as running:
        yield running


def tags(nodes):
    return [node.tags.get("leaksweep-intent") for node in nodes]


def test_it_shows_what_it_takes_and_records_before_it_tags(cli):
    nodes = [cli.world.ec2().instance(), cli.world.ec2("us-west-2").instance()]
    bystander = cli.world.ec2().instance()
    printed = cli(f"adopt old --ttl 1h --instance {nodes[0].id} --instance {nodes[1].id}")
    assert "us-west-2" in printed.line(nodes[1].id)
    intent_id = cli("status old --json").json["id"]
    assert tags([*nodes, bystander]) == [intent_id, intent_id, None]
    assert [call.service for call in cli.aws.calls_to(writes=True)][-3:] == [
        "dynamodb",
        "ec2",
        "ec2",
    ]


def test_a_dry_run_writes_nothing_and_warns_of_a_respawner(cli):
    group = cli.world.ec2().group(name="web-asg")
    printed = cli(f"adopt old --forever --instance {ids(group.children)} --dry-run")
    assert "web-asg is not adopted" in printed.out
    assert not cli.aws.calls_to(writes=True)


def test_a_repeat_finishes_an_interrupted_adoption(cli, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    nodes = cli.world.ec2().instances(3)
    line = f"adopt old --ttl 1h --instance {ids(nodes)} --json"
    monkeypatch.setattr(adopting, "_BATCH", 2)
    cli.aws.on("create_tags", interrupt, skip=1)
    assert "run this again" in cli(line, 130).err
    first = tags(nodes)[0]
    assert tags(nodes) == [first, first, None]

    again = cli(line).json
    assert (again["id"], again["tagged"], again["repeated"]) == (first, [nodes[2].id], True)
    assert tags(nodes) == [first] * 3


def test_a_denied_tag_is_an_error_that_a_repeat_mends(cli):
    nodes = cli.world.ec2().instances(2)
    line = f"adopt old --forever --instance {ids(nodes)}"
    cli.aws.fail("create_tags", "UnauthorizedOperation")
    assert "could not be tagged" in cli(line, 1).err
    cli(line)
    assert all(tags(nodes))


def test_one_unknown_id_does_not_keep_the_tag_from_the_others(cli):
    nodes = cli.world.ec2().instances(5)
    cli.aws.fail(
        "create_tags",
        "InvalidInstanceID.NotFound",
        times=None,
        where=lambda call: nodes[1].id in call.params["Resources"],
    )
    assert nodes[1].id in cli(f"adopt old --forever --instance {ids(nodes)}", 1).err
    assert [bool(tag) for tag in tags(nodes)] == [True, False, True, True, True]


def test_a_member_of_a_live_intent_is_refused_and_keeps_its_tag(cli):
    intent_id, nodes = cli.launch("web")
    assert "live intent web" in cli(f"adopt mine --forever --instance {ids(nodes)}", 3).err
    assert tags(nodes) == [intent_id]


def test_another_account_needs_credentials_that_can_tag_there(cli):
    node = cli.world.ec2(account=MEMBER).instance()
    line = f"adopt old --forever --account {MEMBER} --instance {node.id}"
    assert "--tag-profile" in cli(line, 2).err
    assert "nobody" in cli(f"{line} --tag-profile nobody", 2).err
    assert not cli.aws.calls_to(writes=True)


def test_another_accounts_instance_is_tagged_with_the_named_profile(cli, monkeypatch, tmp_path):
    def clients_of(_, session):
        account = session.get_credentials().access_key.removeprefix("key-of-")
        role = f"arn:aws:iam::{account}:role/tagger"
        return lambda service, region, _: cli.aws.clients(service, region, role)

    profiles = tmp_path / "credentials"
    profiles.write_text(f"[member]\naws_access_key_id=key-of-{MEMBER}\naws_secret_access_key=x\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(profiles))
    monkeypatch.setattr(aws, "BotoClients", clients_of)
    node = cli.world.ec2(account=MEMBER).instance()
    line = f"adopt old --forever --account {MEMBER} --instance {node.id} --tag-profile member"

    adopted = cli(f"{line} --json").json
    assert (adopted["account"], adopted["tagged"]) == (MEMBER, [node.id])
    assert tags([node]) == [adopted["id"]]

    cli(f"down {adopted['id']}")
    assert not node.alive
