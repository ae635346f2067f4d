"""The commands, through the client and HTTP to the real handlers."""

import json
import os
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

from leaksweep.cli import app, terminal, watching
from leaksweep.client.api import Api
from leaksweep.client.errors import Unreachable
from leaksweep.service.status import queries
from tests.fakes.world import ALERTS_TOPIC, OPERATOR
from tests.support.cli import ids, shell

EXAMPLES = [example for section in app.SECTIONS.values() for _, example in section]


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, regions="us-east-1,us-west-2", breaker=2) as running:
        yield running


def alive(cli):
    return cli.world.ec2().alive()


def test_a_cluster_lives_from_open_to_down(cli):
    opened = cli("open web --region US-East-1 --json").json
    assert opened["tags"] == {"leaksweep-intent": opened["id"]}
    nodes = cli.world.instances(opened["id"], 2)
    lock = f"{opened['id']} --token {opened['token']}"
    assert cli(f"up {lock} --instance {ids(nodes)} --json").json["state"] == "up"
    assert "its lease runs until" in cli(f"renew {lock}").out

    shown = cli("status web --refresh --json").json
    assert [(i["id"], i["state"]) for i in shown["instances"]] == [(n.id, "running") for n in nodes]
    assert [each["id"] for each in cli("status --json").json] == [opened["id"]]

    assert "2 instances terminated" in cli("down web").out  # There is no terminal, so no prompt.
    assert not alive(cli)


def test_the_commands_that_open_prints_can_be_pasted(cli):
    printed = cli("open 東京/a:b --ttl 1h")
    cli(printed.line("leaksweep renew"))
    cli(printed.line("leaksweep up"))
    assert cli("status 東京/a:b --json").json["state"] == "up"


def test_fail_permits_failover_only_once_the_instances_are_down(cli):
    opened = cli("open web --json").json
    (node,) = cli.world.instances(opened["id"])
    fail = f"fail {opened['id']} --token {opened['token']} --instance {node.id}"
    cli.world.faults.terminate_denied = True

    refused = cli(f"{fail} --json", 3).json["error"]
    assert (refused["code"], refused["instances"]) == ("gate_shut", [node.id])
    assert cli("open web --json", 3).json["error"]["code"] == "blocked"
    advice = cli("status web").line("leaksweep retry")

    cli.world.faults.clear()
    cli(advice)
    cli.world.drain()
    assert "You may fail over" in cli(fail).out
    assert not alive(cli)


def test_a_failed_relaunch_forbids_failover_and_spares_the_cluster(cli):
    _, nodes = cli.launch("web")
    again = cli("open web --reuse --json").json
    assert "do not fail over" in cli(f"fail {again['id']} --token {again['token']}", 3).err
    cli.world.run(60)
    assert alive(cli) == nodes


def test_down_names_what_it_left_running(cli):
    _, (kept, _) = cli.launch("web", count=2)
    cli.world.ec2().tag(kept, {"leaksweep-keep": ""})
    printed = cli("down web")
    assert "may still be billing" in printed.out
    assert "kept" in printed.line(kept.id)


def test_down_without_waiting_claims_no_teardown(cli):
    _, nodes = cli.launch("web")
    assert cli("down web --no-wait --json").json["gate"] == "waiting"
    assert alive(cli) == nodes


def test_abandon_frees_the_name_and_says_what_still_bills(cli):
    _, (node,) = cli.launch("web")
    cli("abandon web", 3)
    cli.world.faults.terminate_denied = True
    cli("down web", 3)
    printed = cli("abandon web")
    assert "unverified" in printed.out and "running" in printed.line(node.id)
    cli("open web")


def test_extend_and_hold_keep_a_cluster_until_it_is_released(cli):
    _, nodes = cli.launch("web", "--ttl 1m")
    cli("extend web '20 minutes'")
    cli.world.run(15 * 60)
    assert "held by" in cli("hold web").out
    cli.world.run(30 * 60)
    assert alive(cli) == nodes
    cli("release web")
    cli.world.run(10 * 60)
    assert not alive(cli)
    assert "too late" in cli("hold web", 3).err


def test_what_ended_during_a_pause_waits_for_approval(cli):
    cli.launch("web")
    _, wanted = cli.launch("wanted")
    assert cli("pause --json").json["paused"]
    cli("down web", 3)
    assert "enforcing" in cli("resume").out
    cli.world.run(120)
    assert len(alive(cli)) == 2
    assert [each["name"] for each in cli("approve --all --json").json] == ["web"]
    cli.world.run(120)
    assert alive(cli) == wanted
    assert "None waits" in cli("approve --all").out


def test_one_refused_approval_does_not_stop_the_others(cli):
    _, wanted = cli.launch("wanted")
    for name in "abc":
        cli.launch(name, "")
    cli.world.run(15 * 60)
    assert "needs approval" in cli("status --state suspect").out
    cli("approve a typo", 2)
    assert cli("status a --json").json["needs_approval"]

    results = cli("approve wanted a b c --json", 3).json
    assert ["error" in each for each in results] == [True, False, False, False]
    cli.world.run(10 * 60)
    assert alive(cli) == wanted


def test_status_filters(cli):
    cli.launch("short", "--ttl 3m --contact ml-team")
    cli.launch("long")
    cli.launch("over")
    cli("down over")
    cli.world.run(6 * 60)

    def names(flags):
        return [each["name"] for each in cli(f"status {flags} --json").json]

    assert names("") == ["long", "short"]
    assert names("--all") == ["long", "short", "over"]
    assert names("--state suspect") == names("--owner ML-Team") == ["short"]
    assert names("--account 123456789012") == ["long", "short"]
    assert names("--account 000000000000") == []


def test_a_list_too_large_for_one_answer_still_has_every_instance(cli, monkeypatch):
    monkeypatch.setattr(queries, "PAGE_MEMBERS", 1)
    for name in "ab":
        cli.launch(name, count=2)
    assert [len(each["instances"]) for each in cli("status --json").json] == [2, 2]


def test_an_unknown_price_is_never_shown_as_nothing(cli):
    cli.launch("known", count=2)
    opened = cli("open odd --json").json
    cli.world.instances(opened["id"], type="x9.huge")
    cli.world.run(90)
    printed = cli("status")
    assert "0.19" in printed.line("known  ") and "unknown" in printed.line("odd  ")
    assert "$0.19/hour (on-demand list price), plus 1 cluster of unknown price" in printed.out


@pytest.mark.parametrize("line", ["status web --refresh", "status --refresh", "sweep"])
def test_an_unreadable_region_is_exit_4_with_the_result(cli, line):
    cli("open web --ttl 1h")
    cli(line)
    cli.world.ec2("us-west-2").denied = True
    assert "us-west-2" in cli(line, 4).err
    assert "UnauthorizedOperation" in json.dumps(cli(f"{line} --json", 4).json)


def test_a_record_that_cannot_be_read_makes_the_answer_incomplete(cli):
    broken, _ = cli.launch("broken")
    cli.launch("sound")
    cli.aws.table.put(cli.aws.table.item(broken, "intent") | {"v": {"N": "99"}})
    listed = cli("status --json", 4)
    assert [each["name"] for each in listed.json] == ["sound"]
    assert broken in listed.err and broken in cli("status", 4).err and broken in cli("sweep", 4).err


def test_watch_prints_each_change_and_outlasts_an_outage(cli, monkeypatch):
    intent_id, _ = cli.launch("web")
    real = Api.status

    def unreachable(*_):
        raise Unreachable("no answer")

    def interrupt():
        raise KeyboardInterrupt

    steps = [
        lambda: None,
        lambda: monkeypatch.setattr(Api, "status", unreachable),
        lambda: monkeypatch.setattr(Api, "status", real),
        lambda: cli.world.down(intent_id, by=OPERATOR),
        interrupt,
    ]
    monkeypatch.setattr(watching, "sleep", lambda _: steps.pop(0)())
    printed = cli("status web --watch --json", 130)
    assert [json.loads(line)["state"] for line in printed.out.splitlines()] == [
        "up",
        "tearing_down",
    ]
    assert printed.err == "leaksweep: out of date: no answer\n"


def test_doctor_gives_a_fix_for_each_failure(cli):
    cli.aws.sns.subscribed(ALERTS_TOPIC, "ops@example.com")
    assert "EventBridge" in cli("doctor", 1).line("Fix:")
    cli.world.run(60)
    assert cli("doctor --test-alert --json").json["ok"]
    assert len(cli.world.alerts("test")) == 1

    cli.world.ec2("us-west-2").denied = True
    cli.world.run(240)  # The region is empty, so only every fourth sweep reads it.
    (failed,) = [c for c in cli("doctor --json", 1).json["checks"] if not c["ok"]]
    assert "us-west-2" in failed["check"] and failed["fix"]


def test_doctor_does_not_pass_what_it_could_not_check(cli):
    cli.world.run(60)
    cli.aws.fail("list_subscriptions_by_topic", "AuthorizationError", times=None)
    assert "unknown" in cli("doctor", 4).line("subscribers")


def test_doctor_reports_a_stack_that_refuses_it(cli, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    (check,) = cli("doctor --json", 1).json["checks"]
    assert check["ok"] is False and "credentials" in check["detail"] and check["fix"]


BAD_INPUT = {
    "open web --ttl 5": "has no unit",
    "open web --ttl 1h --forever": "not both",
    "open web --region eu-west-1": "eu-west-1",
    "open web --nodes many": "--nodes",
    "open '[red]\x1b[2J\nweb'": r"[red]\x1b[2J\nweb",
    "open": "NAME",
    "open web --tll 1h": "--ttl",
    "open web --stack ''": "empty",
    "open web --profile nobody": "nobody",
    "statsu": "status",
    "status nothing": "no cluster nothing",
    "status --state sleepy": "not a state",
    "status web --state up": "filter the list",
    "up web --token t": "not an intent id",
    "down web --timeout 5": "has no unit",
    "explain i-0123456789abcdef0": "no record that you can read",
    "approve": "--all",
    "approve web --all": "--all",
    "adopt web --instance i-0123456789abcdef0": "ttl or forever",
    "adopt web --instance i-0123456789abcdef0 --forever": "not found",
    "scan --region mars": "not a region",
    "scan --region ''": "empty",
}


def test_bad_input_is_one_line_and_exit_2_and_writes_nothing(cli):
    for line, cause in BAD_INPUT.items():
        plain = cli(line, 2)
        assert plain.out == "" and cause in plain.err and plain.err[:-1].isprintable(), line
        assert cause in cli(f"{line} --json", 2).json["error"]["message"], line
    assert not cli.aws.calls_to(writes=True)


def test_a_refusal_is_exit_3_and_names_the_intent(cli):
    first = cli("open web --json").json["id"]
    refusal = cli("open web --json", 3).json["error"]
    assert (refusal["code"], refusal["intent"]) == ("busy", first)
    assert cli(f"renew {first} --token wrong --json", 3).json["error"]["code"] == "wrong_token"


def test_an_unreachable_api_is_exit_1(cli, monkeypatch):
    monkeypatch.setenv("LEAKSWEEP_URL", "http://127.0.0.1:9")
    assert "cannot reach leaksweep" in cli("open web", 1).err


def test_a_fault_of_our_own_is_still_one_line(cli, monkeypatch):
    monkeypatch.setattr(Api, "pause", lambda _: {}["first\nsecond"])
    assert cli("pause", 1).err.count("\n") == 1
    monkeypatch.setenv("LEAKSWEEP_DEBUG", "1")
    assert "Traceback" in cli("pause", 1).err


def test_output_that_cannot_be_written_is_one_line(cli, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(terminal, "print_json", full)
    assert cli("status --json", 1).err == "leaksweep: No space left on device\n"


@pytest.mark.parametrize(
    "line", ["hold web --stack b", "--stack b hold web", "--stack a hold web --stack b"]
)
def test_the_stack_may_be_named_before_or_after_the_command(cli, monkeypatch, line):
    asked = []

    def url_of(client, api):
        asked.append(client._stack)
        return os.environ["LEAKSWEEP_URL"]

    cli("open web")
    monkeypatch.setattr(Api, "_url_of", url_of)
    cli(line)
    assert set(asked) == {"b"}


def test_each_command_has_an_example_that_parses(cli):
    group = typer.main.get_command(app.app)
    assert sorted(group.commands) == sorted(example.split()[0] for example in EXAMPLES)
    for name, *arguments in map(shlex.split, EXAMPLES):
        assert f"Example:\n    leaksweep {name}" in cli(f"{name} --help").out
        group.commands[name].make_context(name, arguments)


def test_the_manual_names_every_command_and_flag():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text()
    for name, command in typer.main.get_command(app.app).commands.items():
        assert f"`{name}" in manual
        flags = [flag for each in command.params for flag in each.opts if flag.startswith("--")]
        assert [flag for flag in flags if flag not in manual] == [], name


def test_version(cli):
    assert cli("--version").out == f"leaksweep {version('leaksweep')}\n"
