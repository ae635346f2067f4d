"""`leaksweep restore`: what comes back, and what it says of the rest."""

import subprocess
import sys

import pytest

from leaksweep import Client, InvalidInput
from leaksweep.cli import terminal
from leaksweep.domain.basics.durations import DAY
from tests.fakes.errors import aws_error
from tests.support.cli import shell
from tests.support.restore import RESTORED, add_disk, disks, live_intents, lose, origins

ROLE = "arn:aws:iam::123456789012:instance-profile/trainer"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, regions="us-east-1,us-west-2") as running:
        yield running


def launched(cli):
    return cli.aws.calls_to("run_instances")[-1].params


def test_an_instance_comes_back_as_it_was(cli):
    ec2, old_disks = cli.world.ec2(), []
    group, key, place = map(ec2.create, ("security-group", "key-pair", "placement-group"))

    def prepare(node):
        node.type, node.uses = "g5.xlarge", (group, place)
        node.facts = {"KeyName": key.name, "IamInstanceProfile": {"Arn": ROLE, "Id": "AIPA"}}
        node.facts["MetadataOptions"] = {"HttpTokens": "required", "State": "applied"}
        node.facts["PublicIpAddress"] = "203.0.113.9"
        node.tags |= {"Name": "head", "aws:cloudformation:stack-name": "s"}
        node.tags |= {"kubernetes.io/cluster/x": "shared"}
        add_disk(cli, node, tags={"Name": "data"}, Iops=6000, Throughput=500)
        add_disk(cli, node, VolumeType="gp2", Iops=300, Encrypted=True, KmsKeyId="key-1")
        old_disks.extend(disks(node))

    old_id, [old] = lose(cli, flags="--contact vision --keep-disks 2d --idle 3h", prepare=prepare)
    cli.world.faults.boot = 30
    view = cli("restore train --json").json

    [new], tag = ec2.alive(), {"leaksweep-intent": view["id"]}
    assert (view["name"], view["state"], view["restored_from"]) == ("train", "up", old_id)
    assert (view["contact"], view["keep_disks"], view["idleness"]["after"]) == (
        "vision",
        "2d",
        "3h",
    )
    assert cli.world.intent(view["id"]).lifetime.ttl == 600
    assert view["restored"] == {old.id: new.id} and view["instances"][0]["id"] == new.id
    assert new.tags == {"Name": "head", "kubernetes.io/cluster/x": "shared", RESTORED: old.id} | tag
    assert (new.type, new.state, new.uses) == ("g5.xlarge", "running", (group,))
    assert [each.parent.parent for each in disks(new)] == old_disks
    assert [each.tags for each in new.attachments] == [tag, tag, {"Name": "data"} | tag, tag]
    assert [each.facts for each in disks(new)[1:]] == [
        {"Device": "/dev/xvdb", "VolumeType": "gp3", "Iops": 6000, "Throughput": 500},
        {"Device": "/dev/xvdc", "VolumeType": "gp2", "Encrypted": True, "KmsKeyId": "key-1"},
    ]
    asked = launched(cli)
    assert (asked["KeyName"], asked["IamInstanceProfile"]) == (key.name, {"Arn": ROLE})
    assert asked["MetadataOptions"] == {"HttpTokens": "required"}
    assert asked["Placement"]["GroupName"] == place.name
    assert asked["NetworkInterfaces"][0]["AssociatePublicIpAddress"] is True
    assert ec2.alive("image") == []


def test_it_shows_the_price_and_a_no_changes_nothing(cli, monkeypatch):
    lose(cli)
    monkeypatch.setattr(terminal, "will_ask", lambda yes: not yes)
    monkeypatch.setattr(sys.stdin, "readline", lambda: "n\n", raising=False)
    cli.aws.calls.clear()
    asked = cli("restore train", 1).err
    assert "m5.large" in asked and "Cost: $0.0" in asked and "local disks" in asked
    assert not cli.aws.calls_to(writes=True)
    assert "is back as i-" in cli("restore train --yes").out


def test_it_needs_no_record_and_takes_any_of_the_clusters_names(cli):
    old_id, nodes = lose(cli, "Train", 2)
    cli.aws.table.restore({})
    views = [cli(f"restore {each} --json").json for each in ("TRAIN", old_id, nodes[1].id)]
    assert [each["repeated"] for each in views] == [False, True, True]
    assert {each["id"] for each in views} == set(live_intents(cli)) and views[0]["name"] == "Train"
    assert origins(cli) == [each.id for each in nodes]


def test_a_name_means_its_newest_intent_and_an_ambiguous_one_is_refused(cli):
    older, _ = lose(cli)
    newer, nodes = lose(cli)
    lose(cli, "Train")
    assert "could mean Train, train" in cli("restore TRAIN", 2).err
    printed = cli("restore train")
    assert older in printed.line(f"{newer} is the newest") and origins(cli) == [nodes[0].id]


def test_a_taken_name_gives_a_derived_one_whose_nodes_no_launcher_takes(cli):
    lose(cli, prepare=lambda node: node.tags.update({"ray-cluster-name": "train"}))
    holder, _ = cli.launch("train")
    first = cli("restore train --json").json
    assert first["name"].startswith("train-restored-") and holder in str(first["notes"])
    assert "ray-cluster-name" not in cli.world.ec2().alive()[-1].tags
    cli(f"down {holder}")
    assert cli("restore train --json").json["id"] == first["id"]


@pytest.mark.parametrize(
    ("limit", "flags", "ttl"), [("", "", 8 * 3600), ("2h", "", 7200), ("", "--ttl 3d", 3 * DAY)]
)
def test_the_ttl_of_a_cluster_that_lived_on_heartbeats(cli, limit, flags, ttl):
    cli.launch("job", "")
    cli.world.run(1800)
    cli.world.deploy(max_ttl=limit)
    assert cli.world.intent(cli(f"restore job {flags} --json").json["id"]).lifetime.ttl == ttl


def test_a_chosen_lifetime_past_the_limit_is_refused(cli):
    lose(cli)
    cli.world.deploy(max_ttl="2h")
    cli("restore train --forever", 2)
    assert origins(cli) == live_intents(cli) == []


@pytest.mark.parametrize("fault", [{"snapshot_takes": DAY}, {"snapshot_denied": 1}])
def test_an_instance_that_still_exists_is_to_be_started_instead(cli, fault):
    [(name, value)] = fault.items()
    setattr(cli.world.faults, name, value)
    _, [node] = lose(cli)
    assert (
        f"start-instances --region us-east-1 --instance-ids {node.id}"
        in cli("restore train", 3).err
    )
    assert cli.world.ec2().alive() == [node] and live_intents(cli) == []


def test_a_parked_cluster_is_to_be_started_and_no_older_namesake_is_launched(cli):
    older, _ = lose(cli)
    _, [node] = lose(cli, flags="--on-expiry stop")
    error = cli("restore train", 3).err
    assert f"--instance-ids {node.id}" in error and older in error and "adopt" not in error
    assert cli.world.ec2().alive() == [node]


def test_the_plan_says_that_a_running_cluster_has_the_name(cli):
    lose(cli)
    (holder, _), plans = cli.launch("train"), []
    Client().restore("train", confirm=plans.append)
    assert f"{holder} has the name train now, and stays as it is." in plans[0]["notes"]


def test_an_instance_with_no_snapshot_is_named(cli):
    old = {}
    _, (lost, kept) = lose(cli, count=2, prepare=lambda node: old.update({node: disks(node)}))
    cli.world.ec2().remove(old[lost][0].children[0])
    said = cli("restore train").line("no snapshot was found in us-east-1, us-west-2")
    assert lost.id in said and kept.id not in said


def test_a_root_that_outlived_it_is_named(cli):
    roots = []

    def prepare(node):
        roots.extend(disks(node))
        roots[0].delete_on_termination = False

    lose(cli, prepare=prepare)
    assert f"{roots[0].id} still exists and bills" in cli("restore train").out


@pytest.mark.parametrize(
    "tuning",
    [{"VolumeType": "io2a", "Iops": 9000}, {"VolumeType": "gp3a", "Iops": 9000, "Throughput": 500}],
)
def test_newer_volume_types_keep_their_tuning(cli, tuning):
    lose(cli, prepare=lambda node: add_disk(cli, node, **tuning))
    cli("restore train")
    assert tuning.items() <= launched(cli)["BlockDeviceMappings"][1]["Ebs"].items()


def test_an_instance_with_fifty_tags_loses_one_which_is_named(cli):
    lose(cli, prepare=lambda node: node.tags.update({f"T{n:02}": "" for n in range(49)}))
    assert "T48" in cli("restore train").line("for lack of room")
    tags = cli.world.ec2().alive()[0].tags
    assert len(tags) == 50 and {RESTORED, "leaksweep-intent"} < tags.keys()


def test_pending_failed_and_expired_snapshots_are_named(cli):
    old = {}

    def prepare(node):
        add_disk(cli, node)
        old[node] = disks(node)

    _, (pending, rootless, partial) = lose(cli, count=3, prepare=prepare)
    slow, failed = old[pending][1].children[0], old[rootless][0].children[0]
    slow.state, failed.state = "pending", "error"
    cli.world.ec2().remove(old[partial][1].children[0])
    out = cli("restore train").out
    assert f"{slow.id} of {old[pending][1].id} is still pending" in out
    assert f"{failed.id} of {old[rootless][0].id} has failed" in out
    assert f"{partial.id} comes back without /dev/xvdb" in out and origins(cli) == [partial.id]
    slow.state = "completed"
    cli("restore train")
    assert origins(cli) == [pending.id, partial.id]


def test_the_newest_completed_snapshot_of_a_volume_is_used(cli):
    lose(cli)
    ec2, later = cli.world.ec2(), []
    [first] = ec2.alive("snapshot")
    for state in ("completed", "error"):
        cli.world.clock.advance(60)
        later.append(ec2.create("snapshot", first.tags, state=state, parent=first.parent))
    assert later[1].id in cli("restore train").line("has failed")
    assert disks(ec2.alive()[0])[0].parent is later[0]


def test_a_volume_that_outlived_it_is_attached_again_in_its_own_zone_only(cli):
    kept = []
    for name in ("here", "moved"):
        lose(cli, name, prepare=lambda node: kept.append(add_disk(cli, node, goes=False)))
    view = cli("restore here --json").json
    assert kept[0].attached_to.id == view["instances"][0]["id"] and kept[0].tags == view["tags"]
    assert f"{kept[1].id} is not free in us-east-1b" in cli("restore moved --zone us-east-1b").out
    assert launched(cli)["NetworkInterfaces"][0]["SubnetId"] == "subnet-b"


def test_volumes_that_the_teardown_deleted_come_back(cli):
    ec2, old = cli.world.ec2(), []

    def prepare(node):
        old.append(add_disk(cli, node, goes=False))
        old.append(ec2.create("volume", node.tags, size=50))

    lose(cli, flags="--delete volumes", prepare=prepare)
    assert ec2.alive("volume") == []
    view = cli("restore train --json").json
    _, attached, loose = ec2.alive("volume")
    assert [attached.parent.parent, loose.parent.parent] == old and view["delete"] == ["volumes"]
    assert attached.attached_to and not attached.delete_on_termination
    assert loose.tags == view["tags"] | {RESTORED: old[1].id} and not loose.attached_to


def test_what_is_gone_is_named_and_never_widens_access(cli):
    ec2 = cli.world.ec2()
    group, key, place = map(ec2.create, ("security-group", "key-pair", "placement-group"))

    def prepare(node):
        node.uses = (group, place)
        node.facts = {"KeyName": key.name, "IamInstanceProfile": {"Arn": ROLE}}
        node.facts |= {"PlatformDetails": "Windows"}

    def no_role(_):
        raise aws_error("InvalidParameterValue", "Invalid IAM Instance Profile ARN")

    lose(cli, count=2, prepare=prepare)
    for each in (group, key, place):
        ec2.remove(each)
    cli.aws.on(
        "run_instances", no_role, times=None, where=lambda c: "IamInstanceProfile" in c.params
    )
    view = cli("restore train --json").json
    [closed], notes = ec2.alive("security-group"), " ".join(view["notes"])
    assert all(
        each in notes for each in (group.id, key.name, place.name, ROLE, closed.id, "Windows")
    )
    assert [node.uses for node in ec2.alive()] == [(closed,)] * 2 and closed.tags == view["tags"]
    assert "KeyName" not in launched(cli) and "GroupName" not in launched(cli)["Placement"]


def test_a_controllers_spot_node_comes_back_unclaimed_and_on_demand(cli):
    def prepare(node):
        node.tags["karpenter.sh/nodepool"], node.facts = "gpu", {"InstanceLifecycle": "spot"}

    lose(cli, prepare=prepare)
    assert "spot instance comes back on demand" in cli("restore train").out
    assert cli.world.ec2().alive()[0].tags.keys() == {"leaksweep-intent", RESTORED}


@pytest.mark.parametrize(
    ("flags", "cards"), [("", [("efa", 0), ("efa-only", 1)]), ("--type g5.xlarge", [(None, 0)])]
)
def test_efa_comes_back_on_a_type_that_has_it(cli, flags, cards):
    def prepare(node):
        node.type, node.attachments[0].facts = "p5.48xlarge", {"InterfaceType": "efa"}
        attachment = {"DeviceIndex": 1, "NetworkCardIndex": 1, "DeleteOnTermination": True}
        facts = {"InterfaceType": "efa-only", "Attachment": attachment}
        cli.world.ec2().create("network-interface", attached_to=node, facts=facts)

    lose(cli, prepare=prepare)
    assert ("lacks EFA" in cli(f"restore train {flags}").out) == bool(flags)
    asked = launched(cli)["NetworkInterfaces"]
    assert [(each.get("InterfaceType"), each.get("NetworkCardIndex", 0)) for each in asked] == cards


def test_disks_only_makes_each_volume_once_and_no_intent(cli):
    old = []
    lose(cli, prepare=lambda node: old.extend([*disks(node), add_disk(cli, node)]))
    for _ in range(2):
        assert "aws ec2 delete-volume --region us-east-1" in cli("restore train --disks-only").out
        assert origins(cli, "volume") == [each.id for each in old]
    volumes = cli.world.ec2().alive("volume")
    assert origins(cli) == live_intents(cli) == []
    assert not any("leaksweep-intent" in each.tags for each in volumes)
    cli.world.ec2().remove(volumes[0])
    cli("restore train --disks-only")
    assert origins(cli, "volume") == [each.id for each in old]


def test_disks_come_back_with_no_stack_and_with_damaged_tags(cli, monkeypatch):
    lose(cli)
    [snapshot] = cli.world.ec2().alive("snapshot")
    snapshot.tags["leaksweep-recipe-0"] = "changed"
    monkeypatch.setenv("LEAKSWEEP_URL", "http://127.0.0.1:9")
    line = "restore train --disks-only --region us-east-1"
    assert "give --zone" in cli(line, 2).err
    assert "are damaged" in cli(f"{line} --zone us-east-1b").out
    assert [each.parent for each in cli.world.ec2().alive("volume")] == [snapshot]


def test_an_unread_region_is_never_taken_to_be_empty(cli):
    lose(cli)
    cli.world.ec2("us-west-2").denied = True
    assert "us-west-2" in cli("restore other", 4).err
    assert "us-west-2" in cli("restore train").line("could not be read")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("nothing", "has no kept disks in us-east-1, us-west-2"),
        ("'a b'", "holds"),
        ("train --region us-west-2", "has no kept disks in us-west-2"),
        ("train --region moon", "is not a region"),
        ("train --ttl 5", "ttl"),
        ("train --ttl 1h --forever", "not both"),
        ("train --disks-only --forever", "no lifetime"),
        ("train --zone ''", "empty"),
        ("train --zone us-west-2a", "the snapshots are in us-east-1"),
        ("train --disks-only --zone us-east-1", "is no zone"),
        ("train --zone us-east-1c", "subnet-c1, subnet-c2"),
        ("train --zone us-east-1d", "no subnet"),
        ("train --subnet subnet-gone", "does not exist"),
        ("train --type t4g.nano", "no x86_64 type"),
        ("train --type '*'", "no x86_64 type"),
    ],
)
def test_bad_input_changes_nothing(cli, line, said):
    lose(cli)
    cli.aws.calls.clear()
    assert said in cli(f"restore {line}", 2).err
    assert not cli.aws.calls_to(writes=True)


def test_the_python_form(cli):
    _, [old] = lose(cli)
    plans, client = [], Client()
    with pytest.raises(InvalidInput):
        client.restore("train", regions=["moon"])
    view = client.restore("train", forever=True, instance_type="m6i.large", confirm=plans.append)
    assert [(each["id"], each["type"]) for each in plans[0]["items"]] == [(old.id, "m6i.large")]
    assert (view["lifetime"], view["instances"][0]["type"]) == ("forever", "m6i.large")


def test_no_other_command_loads_it():
    code = "import sys, leaksweep.cli.app, leaksweep.client.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "leaksweep.cli.commands.restore" in loaded and "leaksweep.restore" not in loaded
