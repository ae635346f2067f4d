"""`leaksweep scan --idle`, on the fake AWS."""

import pytest

from leaksweep.cloud import metrics
from tests.support.cli import shell


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """There is one cluster for each answer."""
    with shell(monkeypatch, capsys, tmp_path) as running:
        monkeypatch.delenv("LEAKSWEEP_URL")  # It needs no stack.
        ec2, truth = running.world.ec2(), running.aws.metrics()
        *_, paused = ec2.instances(4, {"ray-cluster-name": "forgotten"})
        ec2.stop(paused)
        _, worker = ec2.instances(2, {"ray-cluster-name": "training"}, type="p4d.24xlarge")
        truth.work(worker, gpu={3: 90})
        truth.no_agent(ec2.instance({"Name": "agentless"}, type="g5.xlarge"))
        ec2.stop(ec2.instance({"Name": "off"}))
        running.world.ec2("eu-west-1").instance({"Name": "abroad"})
        running.world.clock.advance(3 * 3600)
        yield running


def by_name(report, field):
    return {each["name"]: each[field] for each in report["clusters"]}


def test_each_cluster_is_idle_busy_or_unknown_with_evidence(cli):
    report = cli("scan --idle '2 Hours' --json").json
    assert by_name(report, "idle") == {
        "forgotten": True,
        "abroad": True,
        "training": False,
        "agentless": None,
        "off": None,
    }
    evidence = by_name(report, "idle_evidence")
    assert "GPU 3 reached 90%" in evidence["training"] and "is stopped" in evidence["off"]
    assert (report["idle_after"], report["complete"]) == ("2h", True)


def test_the_screen_shows_idle_clusters_with_their_evidence_and_cost(cli):
    printed = cli("scan --idle 2h")
    assert "forgotten" in printed.line("All 3 instances were idle for the 2h")
    assert "agentless" in printed.line("nvidia_gpu")
    assert "2 idle for 2h, 1 busy or newly started, 1 unknown" in printed.out
    assert "$0.38/hour" in printed.line("cost of the idle clusters")


def test_no_metric_is_read_unless_asked(cli):
    assert all("idle" not in each for each in cli("scan --json").json["clusters"])
    assert "idle" not in cli("scan").out.lower()
    assert not cli.aws.calls_to(service="cloudwatch")


def test_denied_metrics_are_unknown_and_make_the_scan_incomplete(cli):
    cli.world.ec2().denied_services.add("cloudwatch")
    report = cli("scan --idle 2h --json", 4).json
    assert [name for name, idle in by_name(report, "idle").items() if idle is not None] == [
        "abroad"
    ]
    [unread] = report["unreadable"]
    assert (unread["region"], unread["what"], report["complete"]) == ("us-east-1", "metrics", False)
    assert "cloudwatch:GetMetricData failed: AccessDenied" in unread["error"]


def test_metrics_that_never_answer_do_not_hide_the_clusters(cli, monkeypatch):
    def overstay(*_):
        raise TimeoutError("no answer")

    monkeypatch.setattr(metrics, "read", overstay)
    report = cli("scan --idle 2h --json", 4).json
    assert list(by_name(report, "idle").values()) == [None] * 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [("2", "no unit"), ("soon", "a duration"), ("''", "a duration"), ("15d", "14d")],
)
def test_a_bad_duration_is_refused_before_any_call(cli, text, cause):
    assert cause in cli(f"scan --idle {text}", 2).err
    assert not cli.aws.calls
