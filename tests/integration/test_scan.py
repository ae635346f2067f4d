"""`leaksweep scan`, on the fake AWS."""

import subprocess

import pytest

from tests.support.cli import shell

HOSTILE = "[red]x[/] \x1b]0;title\x07'; touch pwned #$(touch pwned)\n\u202e"
RAY = {"ray-cluster-name": "tune"}


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path) as running:
        monkeypatch.delenv("LEAKSWEEP_URL")  # It needs no stack.
        yield running


def test_clusters_of_every_enabled_region_come_dearest_first(cli):
    east, west = cli.world.ec2(), cli.world.ec2("eu-west-1")
    east.instance({"Name": "small"}, type="t3.micro")
    east.stop(east.instance({"Name": "stopped"}))
    east.terminate(east.instance({"Name": "gone"}))
    west.instances(3, RAY)
    west.instance({"Name": "odd"}, type="x9.huge")
    found = cli("scan --json").json
    assert [(each["name"], each["usd_per_hour"]) for each in found["clusters"]] == [
        ("odd", None),
        ("tune", 0.288),
        ("small", 0.0104),
        ("stopped", 0),
    ]
    assert found["regions"] == ["eu-west-1", "us-east-1", "us-west-2"]
    assert [each["name"] for each in cli("scan --region us-east-1 --json").json["clusters"]] == [
        "small",
        "stopped",
    ]


def test_every_page_is_read_even_past_empty_ones(cli):
    cli.world.ec2().instances(30, RAY)
    cli.world.faults.page_size, cli.world.faults.empty_pages = 5, 0.5
    assert cli("scan --region us-east-1 --json").json["clusters"][0]["nodes"] == 30


def test_a_restart_does_not_make_a_cluster_young(cli):
    ec2 = cli.world.ec2()
    node = ec2.instance(RAY)
    cli.world.clock.advance(3 * 86400)
    ec2.stop(node)
    ec2.start(node)
    assert " 3d " in cli("scan").line("tune")


def test_only_what_serves_no_instance_is_a_leftover(cli):
    ec2 = cli.world.ec2()
    ec2.create("elastic-ip", attached_to=ec2.instance())
    ec2.spot_request(size=0, type="one-time")
    serving = ec2.spot_request()
    loose = [ec2.spot_request(size=0), ec2.create("volume"), ec2.create("elastic-ip")]
    found = cli("scan --json").json
    assert [each["id"] for each in found["leftovers"]] == [each.id for each in loose]
    assert any(serving.id in note for each in found["clusters"] for note in each["notes"])
    assert "3 likely leaks" in cli("scan").out


def test_an_unreadable_region_is_unknown_and_the_others_are_shown(cli):
    cli.world.ec2().instance(RAY)
    cli.world.ec2("us-west-2").denied = True
    printed = cli("scan", 4)
    assert "UnauthorizedOperation" in printed.line("us-west-2")
    assert "tune" in printed.out and "Read 2 of 3 regions" in printed.out
    assert "ound" not in cli("scan --region us-west-2", 4).out  # Not even "found 0 clusters".


def test_a_listing_that_breaks_off_shows_no_half_cluster(cli):
    ec2 = cli.world.ec2()
    ec2.instances(5, RAY | {"ray-node-type": "worker"})
    ec2.instance(RAY | {"ray-node-type": "head"})
    cli.world.faults.page_size = 5
    cli.aws.fail("describe_instances", skip=1)
    found = cli("scan --region us-east-1 --json", 4).json
    assert (found["clusters"], found["complete"]) == ([], False)


def test_unreadable_volumes_do_not_hide_the_instances(cli):
    cli.world.ec2().instance(RAY)
    cli.aws.fail("describe_volumes", "UnauthorizedOperation")
    found = cli("scan --region us-east-1 --json", 4).json
    assert len(found["clusters"]) == 1
    assert [each["what"] for each in found["unreadable"]] == ["volumes"]


def test_it_cannot_start_without_credentials_or_a_list_of_regions(cli, monkeypatch):
    cli.aws.fail("describe_regions", "UnauthorizedOperation")
    assert "--region" in cli("scan", 1).err
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "no AWS credentials" in cli("scan", 1).err


def test_a_failing_price_list_fails_nothing(cli):
    cli.world.ec2().instance(RAY)
    cli.aws.fail("get_products", "AccessDeniedException", times=None)
    printed = cli("scan")
    assert printed.line("tune").endswith("unknown") and "AccessDeniedException" in printed.out


def test_hostile_tags_stay_text_and_the_commands_are_safe_to_paste(cli, tmp_path):
    node = cli.world.ec2().instance({"ray-cluster-name": HOSTILE, "Owner": HOSTILE})
    cli.world.ec2().instance({"leaksweep-intent": HOSTILE})
    cli.world.ec2().create("volume", {"Name": HOSTILE})
    printed = cli("scan --stack 'a b;c'")
    assert all(line.isprintable() for line in printed.out.split("\n"))
    assert r"[red]x[/] \x1b]0;title\x07" in printed.out

    commands = [line for line in printed.out.splitlines() if line.startswith("  leaksweep ")]
    script = "\n".join(['leaksweep() { printf "%s\\n" "$@"; }', *commands])
    ran = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.stdout.splitlines()[6:9] == [node.id, "--stack", "a b;c"]
    assert not (tmp_path / "pwned").exists()


def test_a_printed_command_gives_a_ttl_only_if_asked_and_never_to_a_controller(cli):
    for name in ("train", "sky-jobs-controller-1a"):
        cli.world.ec2().instance({"skypilot-cluster-name": name})
    assert "--forever" in cli("scan").line("adopt train")
    printed = cli("scan --ttl '2 days'")
    assert "--ttl 2d" in printed.line("adopt train")
    assert "--forever" in printed.line("adopt sky-jobs")
