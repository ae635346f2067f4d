"""What `status`, `explain`, `down`, `adopt`, `report` and `scan` say of disks that are kept."""

import os

import pytest

from leaksweep.client.api import Api
from leaksweep.domain.basics.text import timestamp
from leaksweep.pages import report_page
from tests.support.cli import ids, shell

MINUTE, HOUR, DAY = 60, 3600, 86400
SCAN = "scan --region us-east-1"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path) as made:
        url = os.environ["LEAKSWEEP_URL"]
        monkeypatch.setattr(Api, "_url_of", lambda *_: url)  # For `--stack`.
        yield made


def said(result):
    return " ".join(result.out.split())


def leak(cli, name="train"):
    """Let two nodes, with 8 GiB each and 484 GiB more on one of them, outlive their ttl."""
    intent, nodes = cli.launch(name, "--ttl 1m --on-expiry terminate --contact vision", count=2)
    nodes[0].tags["Owner"] = "vision"
    cli.world.ec2().create("volume", size=484, attached_to=nodes[0], delete_on_termination=True)
    cli.world.run(30 * MINUTE)
    return intent, nodes


def test_status_and_explain_say_until_when_at_what_price_and_how_to_restore(cli):
    intent, _ = leak(cli)
    until = timestamp(cli.world.intent(intent).undo.until)
    for verb in ("status", "explain"):
        shown = cli(f"{verb} train --stack leaksweep")
        assert f"Disks kept until {until}" in said(shown)
        assert "as 3 snapshots of up to 500 GB Their cost up to about $24.97 a month" in said(shown)
        assert f"  leaksweep restore {intent} --stack leaksweep\n" in shown.out
    assert f"Its snapshots expire, and it can no longer be restored. Not before {until}" in said(
        shown
    )

    cli.world.clock.advance(7 * DAY)
    cli.world.run(5 * MINUTE)
    shown = said(cli("explain train"))
    assert "Disks kept" not in shown and "leaksweep restore" not in shown.partition(" Next ")[2]
    assert "The record is then removed" in shown


def test_cluster_that_waits_for_its_snapshots_says_that_a_start_spares_it(cli):
    cli.world.faults.snapshot_takes = 6 * HOUR
    intent, nodes = leak(cli)
    for verb in ("status", "explain"):
        shown = said(cli(f"{verb} train"))
        assert "only stopped, and is terminated once its snapshots are completed" in shown
        assert "starting an instance spares the cluster" in shown
        assert "To bring it back" not in shown
    assert "Next The worker checks whether its snapshots are completed" in shown

    cli.world.ec2().start(nodes[0])
    cli.world.run(15 * MINUTE)
    cli.world.clock.advance(6 * HOUR)
    cli.world.run(30 * MINUTE)
    shown = said(cli(f"status {intent}"))
    assert "spared" in shown and "Disks kept" in shown
    assert "only stopped" not in shown and "To bring it back" not in shown


def test_down_says_whether_the_instances_are_gone_or_only_stopped(cli):
    cli.world.faults.snapshot_takes = 6 * HOUR
    cli.launch("own")
    assert "stopped" not in cli("down own --yes").out
    cli.launch("kept", count=2)
    shown = said(cli("down kept --yes --keep-disks 3d"))
    assert "has ended: 2 instances stopped." in shown
    assert "only stopped, and is terminated once its snapshots are completed" in shown
    shown = said(cli("down kept --yes --keep-disks off --no-wait"))
    assert "is only stopped, and is terminated next, snapshots or not" in shown


@pytest.mark.parametrize(
    ("flag", "fate"),
    [
        ("", "its EBS disks are kept as snapshots for 7d. Local disks are erased"),
        ("--keep-disks 2d", "its EBS disks are kept as snapshots for 2d."),
        ("--keep-disks off", "its root disks and local disks are erased for good"),
    ],
)
def test_preview_of_adopt_and_a_live_status_say_what_would_be_kept(cli, flag, fate):
    nodes = cli.world.ec2().instances(1, {})
    adopt = f"adopt old --instance {ids(nodes)} --region us-east-1 --ttl 1h {flag}"
    assert f"If it is torn down unasked, {fate}" in said(cli(f"{adopt} --dry-run"))
    cli(f"{adopt} --yes")
    assert f"Disks if it is torn down unasked, {fate}" in said(cli("status old"))


def test_report_prices_the_snapshots_on_the_terminal_and_on_the_page(cli):
    intent, _ = leak(cli)
    until, shown = timestamp(cli.world.intent(intent).undo.until), cli("report --stack leaksweep")
    assert f"train vision 3 snapshots of up to 500 GB 25.00 {until}" in said(shown)
    assert "Snapshots keep the disks of 1 cluster, and bill $25.00 a month at most." in shown.out
    assert f"  leaksweep restore {intent} --stack leaksweep\n" in shown.out
    page = report_page(cli("report --json").json | {"stack": "research"})
    assert f"<code>leaksweep restore {intent} --stack research</code>" in page
    assert "3 snapshots of up to 500 GB" in page and "at most: $25.00." in page

    cli.world.deploy(mode="report")
    cli.world.clock.advance(8 * DAY)
    cli.world.run(MINUTE)
    late = "Its snapshots are past their time, and stay because"
    assert late in cli("report").out and late in cli("explain train").out
    assert late in report_page(cli("report --json").json)


def test_scan_prices_kept_snapshots_from_their_tags_alone_in_one_call(cli, monkeypatch):
    intent, _ = leak(cli)
    ec2 = cli.world.ec2()
    ec2.snapshot(ec2.create("volume"), {"Name": "somebody's backup"})
    monkeypatch.delenv("LEAKSWEEP_URL")
    calls = len(cli.aws.calls_to("describe_snapshots"))
    found = cli(f"{SCAN} --kind snapshots --json").json
    assert len(cli.aws.calls_to("describe_snapshots")) == calls + 1
    dearest = [found["items"][0][key] for key in ("name", "owner", "what", "leaks")]
    assert dearest == ["train", "vision", "snapshot of up to 484 GB", []]
    assert (found["totals"]["items"], found["totals"]["usd_per_month"]) == (3, pytest.approx(25))
    until = min(each.tags["leaksweep-until"] for each in ec2.alive("snapshot")[:3])
    assert f"kept for intent {intent}, at least until {until}" in cli(SCAN).out

    cli.world.clock.advance(9 * DAY)  # No sweep runs, as when the stack has been deleted.
    leaks = [each["leaks"] for each in cli(f"{SCAN} --kind snapshot --json").json["items"]]
    assert leaks == [["a snapshot that its stack has not deleted"]] * 3


def test_scan_names_snapshots_that_it_may_not_read(cli):
    cli.world.ec2().instances(1, {})
    cli.aws.fail("describe_snapshots", "UnauthorizedOperation", times=None)
    found = cli(f"{SCAN} --json", code=4).json
    unread = [(each["what"], each["denied"]) for each in found["unreadable"]]
    assert (unread, len(found["clusters"])) == ([("kept snapshots", "ec2:DescribeSnapshots")], 1)


def test_scan_lists_a_snapshot_whose_other_tags_were_spoilt(cli):
    ec2 = cli.world.ec2()
    tags = {"leaksweep-undo": "\x1b[2J", "leaksweep-until": "soon", "leaksweep-recipe-0": "é"}
    made = ec2.snapshot(ec2.create("volume"), tags)
    shown = cli(f"{SCAN} --kind snapshot")
    assert "with no readable expiry" in shown.line(made.id) and "\x1b" not in shown.out
