"""The path in docs/first-day.md: scan, adopt, report, enforce, explain."""

from leaksweep.domain.durations import DAY, HOUR, MINUTE
from tests.support.cli import shell


def test_an_operator_goes_from_a_first_scan_to_enforcing(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, mode="report") as cli:
        world, ec2 = cli.world, cli.world.ec2()
        old = {"born": world.clock.now() - 9 * DAY}
        sky = {"skypilot-cluster-name": "train-7", "ray-cluster-name": "train-7"}
        leaked = ec2.instances(3, sky | {"skypilot-user": "ml"}, **old)
        ray = [
            ec2.instance({"ray-cluster-name": "tune", "ray-node-type": role}, **old)
            for role in ("head", "worker")
        ]
        group = ec2.group(name="web-asg", **old)
        untagged = ec2.instance(type="t3.micro", **old)
        everything = ec2.alive()

        found = cli("scan --ttl 30m --json").json["clusters"]
        assert [(c["name"], c["launcher"], c["nodes"], bool(c["leaks"])) for c in found] == [
            ("train-7", "SkyPilot", 3, True),
            ("tune", "Ray", 2, False),
            ("web-asg", "Auto Scaling", 1, False),
            (untagged.id, None, 1, False),
        ]
        assert found[0]["owner"] == "ml"
        assert cli.aws.calls and not cli.aws.calls_to(writes=True)

        for cluster in found[:2]:
            cli(cluster["adopt"])
        assert [bool(c["intents"]) for c in cli("scan --json").json["clusters"]] == [1, 1, 0, 0]

        # Both ttls run out in report mode. One owner comes back for their cluster.
        world.run(HOUR)
        cli("extend tune 1d")
        trial = cli("status --trial")
        assert "still unclaimed" in trial.line("train-7")
        assert "wanted after all" in trial.line("tune")
        assert "1 live cluster would have been torn down" in trial.out
        assert "$0.29/hour (on-demand list price)" in trial.out
        assert "1 false alarm" in trial.out
        assert "report mode" in cli("explain train-7").line("Next")
        assert ec2.alive() == everything

        world.deploy(mode="enforce")
        world.run(4 * MINUTE)
        assert ec2.alive() == everything  # Grace starts anew.
        world.run(15 * MINUTE)
        assert ec2.alive() == [*ray, *group.children, untagged]

        (story,) = cli(f"explain {leaked[1].id} --json").json
        events = [entry["event"] for entry in story["history"]]
        assert events[:3] == ["adopted", "suspect", "would_end"]
        assert events[-1] == "closed" and {"ended", "torn_down"} < set(events)
        told = cli(f"explain {leaked[1].id}")
        assert "terminated" in told.line(leaked[1].id)
        assert "its ttl ran out" in told.line("Because") and "saw 3 instances" in told.line(
            "Because"
        )
        assert "no record that you can read" in cli(f"explain {untagged.id}", 2).err
