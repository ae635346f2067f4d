"""`leaksweep restore` that fails, is killed or runs twice leaks nothing and doubles nothing."""

import itertools
import threading

import pytest

from leaksweep import Client
from leaksweep.domain.basics.durations import DAY, HOUR
from tests.fakes.errors import Crash
from tests.support.cli import shell
from tests.support.restore import add_disk, disks, live_intents, lose, origins

NO_ROOM = "InsufficientInstanceCapacity"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, regions="us-east-1") as running:
        yield running


def ids(nodes):
    return [each.id for each in nodes]


def by_restore(_call):
    """The stack answers in threads of its own."""
    return threading.current_thread() is threading.main_thread()


def killed(cli, line, operation=None, **when):
    """Tell whether the command got as far as the call at which it dies."""
    remove = cli.aws.crash(operation, where=by_restore, **when)
    try:
        cli(line)
    except Crash:
        return True
    finally:
        remove()
    return False


def rich_cluster(cli, name):
    """Return two lost nodes, each with a disk that went and one that outlived it."""

    def prepare(node):
        add_disk(cli, node, tags={"Name": "data"})
        add_disk(cli, node, goes=False)

    intent_id, nodes = cli.launch(name, count=2)
    for node in nodes:
        prepare(node)
    cli(f"down {intent_id} --keep-disks 1d --no-wait")
    cli.world.run(300)
    return nodes


def assert_whole_then_remove(cli, nodes):
    ec2, [intent_id] = cli.world.ec2(), live_intents(cli)
    assert origins(cli) == ids(nodes) and ec2.alive("image") == []
    assert len(ec2.alive("volume")) == 6 and len(ec2.alive("security-group")) == 1
    for node in ec2.alive():
        assert [each.tags.get("Name") for each in disks(node)] == [None, "data", None]
        assert {each.tags["leaksweep-intent"] for each in (node, *node.attachments)} == {intent_id}
    cli(f"down {intent_id} --keep-disks off --no-wait")
    cli.world.run(300)
    for each in ec2.alive(None):
        ec2.remove(each)


@pytest.mark.parametrize("after", [False, True])
def test_a_rerun_finishes_after_a_kill_at_any_call(cli, after):
    cli.world.faults.boot = 3
    for skip in itertools.count():
        nodes = rich_cluster(cli, f"c{skip}")
        if not killed(cli, f"restore c{skip} --json", skip=skip, after=after):
            break
        cli(f"restore c{skip} --json")
        assert_whole_then_remove(cli, nodes)
    assert skip > 20


@pytest.mark.parametrize("flags", ["", "--subnet subnet-default --type m6i.large"])
def test_a_second_run_in_the_middle_of_the_first_doubles_nothing(cli, flags):
    for skip in itertools.count():
        nodes, ran = rich_cluster(cli, f"c{skip}"), []

        def second(_, ran=ran, skip=skip):
            ran.append(cli(f"restore c{skip} --json {flags}"))

        remove = cli.aws.on(None, second, skip=skip, where=by_restore)
        cli(f"restore c{skip} --json")
        remove()
        assert_whole_then_remove(cli, nodes)
        if not ran:
            break
    assert skip > 20


def test_runs_that_overlap_in_two_zones_leave_the_older_instance(cli):
    _, nodes = lose(cli)

    def other(_):
        cli("restore train --zone us-east-1b")
        cli.world.clock.advance(5)

    cli.aws.on("register_image", other)
    cli("restore train")
    assert origins(cli) == ids(nodes) and cli.world.ec2().alive()[0].zone == "us-east-1b"


@pytest.mark.parametrize("step", ["open", "up"])
def test_a_rerun_takes_the_intent_of_a_run_that_died_early(cli, monkeypatch, step):
    _, nodes = lose(cli)
    real = getattr(Client, step)

    def die(*arguments, **given):
        real(*arguments, **given)
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(Client, step, die)
        assert killed(cli, "restore train", "run_instances")
    [half_made] = live_intents(cli)
    view = cli("restore train --json").json
    assert (view["id"], view["state"], origins(cli)) == (half_made, "up", ids(nodes))


@pytest.mark.parametrize("flags", ["", "--type m6i.large", "--zone us-east-1b"])
def test_a_rerun_waits_for_an_instance_that_ec2_does_not_show_yet(cli, flags):
    _, nodes = lose(cli)
    cli.world.faults.lag = 20
    assert killed(cli, "restore train", "run_instances", after=True)
    cli(f"restore train {flags}")
    assert origins(cli) == ids(nodes)


@pytest.mark.parametrize("flags", ["--type m6i.large", "--zone us-east-1b"])
def test_no_capacity_leaves_what_is_back_and_a_rerun_goes_elsewhere(cli, flags):
    _, nodes = lose(cli, count=2)
    cli.aws.fail("run_instances", NO_ROOM, skip=1)
    error = cli("restore train --ttl 2h", 1).err
    [first] = cli.world.ec2().alive()
    assert first.id in error and "--type, --zone" in error and not cli.world.ec2().alive("image")
    cli.world.run(HOUR)
    view = cli(f"restore train --ttl 2h {flags} --json").json
    assert origins(cli) == ids(nodes) and first.state == "running"
    assert live_intents(cli) == [view["id"]] == [first.tags["leaksweep-intent"]]
    cli.world.run(1.5 * HOUR)
    assert origins(cli) == ids(nodes)  # The rerun's ttl counts from the rerun.


def test_a_rerun_never_shortens_the_lifetime(cli):
    lose(cli)
    first = cli("restore train --ttl 2d --json").json
    assert cli("restore train --ttl 1h --json").json["expires_at"] == first["expires_at"]


@pytest.mark.parametrize(("back", "ttl"), [(0, "2h"), (1, "forever")])
def test_a_rerun_gives_the_lifetime_that_its_plan_shows(cli, back, ttl):
    lose(cli, count=2)
    cli.aws.fail("run_instances", NO_ROOM, skip=back)
    cli("restore train --forever", 1)
    assert f"with the lifetime {ttl}:" in cli("restore train --ttl 2h").out
    cli.world.run(3 * HOUR)
    assert len(origins(cli)) == 2 * back


def test_a_failure_says_what_the_instances_that_are_back_lack(cli):
    group = cli.world.ec2().create("security-group")
    lose(cli, count=2, prepare=lambda node: setattr(node, "uses", (group,)))
    cli.world.ec2().remove(group)
    cli.aws.fail("run_instances", NO_ROOM, skip=1)
    error = cli("restore train", 1).err
    assert group.id in error and "lets nothing in" in error


@pytest.mark.parametrize("by", ["id", "a name that was taken"])
def test_it_comes_back_once_with_the_disks_of_its_last_restore(cli, by):
    first, _ = lose(cli)
    holder = cli.launch("train")[0] if by.endswith("taken") else None
    second = cli("restore train --json").json
    if holder:
        cli(f"down {holder}")
    cli.world.run(HOUR)
    assert second["id"] in cli(f"restore {first if by == 'id' else 'train'}").line("newer disks")
    for cluster in (first, second["id"], "train"):
        cli(f"restore {cluster}")
        assert origins(cli) == list(second["restored"].values())


def test_disks_only_gives_the_older_disks_of_the_intent_that_is_named(cli):
    old = []
    first, _ = lose(cli, prepare=lambda node: old.extend(disks(node)))
    cli("restore train")
    cli.world.run(HOUR)
    assert "not used" in cli(f"restore {first} --disks-only").line("newer disks")
    assert origins(cli, "volume") == ids(old)


def test_the_older_disks_are_used_if_the_newer_snapshots_failed(cli):
    _, nodes = lose(cli)
    cli("restore train")
    cli.world.run(HOUR)
    cli.world.ec2().alive("snapshot")[-1].state = "error"
    assert "has failed" in cli("restore train").out and origins(cli) == ids(nodes)


def test_a_restored_volume_that_was_attached_since_comes_back_once(cli):
    ec2 = cli.world.ec2()
    lose(cli, flags="--delete volumes", prepare=lambda n: ec2.create("volume", n.tags, size=50))
    cli("restore train")
    cli.aws.clients("ec2", "us-east-1", None).attach_volume(
        InstanceId=ec2.alive()[0].id, VolumeId=ec2.alive("volume")[-1].id, Device="/dev/xvdf"
    )
    cli.world.run(HOUR)
    cli("restore train")
    assert [each.size for each in ec2.alive("volume")] == [8, 50]


@pytest.mark.parametrize("by", ["name", "first id", "second id"])
def test_a_half_made_cluster_that_was_swept_comes_back_whole_with_its_newest_disks(cli, by):
    first, nodes = lose(cli, count=2)
    assert killed(cli, "restore train", "run_instances", skip=1)
    [half] = cli.world.ec2().alive()
    cli.world.run(HOUR)
    assert origins(cli) == []
    cluster = {"name": "train", "first id": first, "second id": half.tags["leaksweep-intent"]}[by]
    assert nodes[1].id in cli(f"restore {cluster}").line("It lacks")
    assert origins(cli) == [nodes[1].id, half.id]


def test_a_restored_cluster_that_is_being_torn_down_is_not_doubled(cli):
    old_id, nodes = lose(cli)
    cli("restore train")
    cli.world.faults.snapshot_takes = DAY
    cli.world.run(HOUR)
    for cluster in ("train", old_id):
        assert "start-instances" in cli(f"restore {cluster}", 3).err
    assert origins(cli) == ids(nodes)


@pytest.mark.parametrize("later", [0, 2 * HOUR])
@pytest.mark.parametrize("ended", [True, False])
def test_it_comes_back_again_once_the_restored_cluster_has_gone(cli, ended, later):
    _, nodes = lose(cli)
    first = cli("restore train --forever --json").json["id"]
    if ended:
        cli(f"down {first}")
    else:
        cli.world.ec2().terminate(cli.world.ec2().alive()[0])
    cli.world.run(later)
    second = cli("restore train --json").json["id"]
    assert (second != first, origins(cli), live_intents(cli)) == (ended, ids(nodes), [second])


def test_the_stack_removes_whatever_a_killed_restore_left(cli):
    lose(cli, count=2, flags="--keep-disks 2h")
    assert killed(cli, "restore train", "run_instances", skip=1)
    assert len(cli.world.ec2().alive("image")) == 2
    cli.world.run(5 * HOUR)
    assert cli.world.ec2().alive(None) == []


def test_an_instance_that_ec2_takes_back_is_an_error_with_its_reason(cli):
    _, nodes = lose(cli)
    ec2, cli.world.faults.boot = cli.world.ec2(), 30

    def refuse(_):
        [node] = ec2.alive()
        node.facts = {"StateReason": {"Message": "Client.InvalidKMSKey.InvalidState"}}
        ec2.terminate(node)

    cli.aws.on("run_instances", refuse, after=True)
    assert "InvalidKMSKey" in cli("restore train", 1).err and ec2.alive("image") == []
    cli("restore train")
    assert origins(cli) == ids(nodes)


def test_thirty_nodes_are_never_throttled(cli):
    _, nodes = lose(cli, count=30)
    cli.world.faults.token_buckets = True
    cli("restore train")
    assert origins(cli) == ids(nodes) and not cli.aws.calls_to(
        where=lambda call: call.error and call.service == "ec2"
    )
