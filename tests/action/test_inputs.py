"""Inputs as people type them, and text that must stay text."""

import os

import pytest

from leaksweep import InvalidInput, LaunchOptions, LeaksweepError
from leaksweep.integrations.github import inputs, workflow
from tests.action.runner import MANIFEST, Step

HOSTILE = "x\n::add-mask::y\r::stop-commands::z %0A ##[add-path]/tmp\nLD_PRELOAD=/tmp/x"


@pytest.fixture
def read(monkeypatch):
    for name in [name for name in os.environ if name.startswith("INPUT_")]:
        monkeypatch.delenv(name)

    def given(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"INPUT_{name.upper()}", value)
        return inputs.read()

    return given


def test_typed_inputs_reach_the_intent_and_an_unused_tag_is_reported(client, job):
    contact = "Ana %0A ##[error] $(id) <ana@example.com>"
    typed = job(
        name=" Übung=7\n",
        region="US-EAST-1,\n us-east-1\n",
        ttl=" 2 Hours ",
        forever="No",
        on_expiry="STOP",
        keep_stopped="3 days",
        idle="1h 30m",
        lease="30 min",
        nodes="1,000",
        reuse="Yes",
        strict="TRUE",
        contact=contact,
        delete="Volumes addresses",
    )
    (typed.workspace / "json.py").write_text("raise SystemExit('the workspace was imported')")
    typed.env["PYTHONPATH"] = str(typed.workspace)
    assert typed.started().outputs["name"] == "Übung=7"
    view = client.status(typed.intent)
    expected = {
        "regions": ["us-east-1"],
        "lifetime": "ttl",
        "on_expiry": "stop",
        "keep_stopped": "3d",
        "lease_seconds": 1800,
        "nodes": 1000,
        "contact": contact,
        "delete": ["volumes", "addresses"],
    }
    assert {name: view[name] for name in expected} == expected
    assert view["idleness"]["after"] == "1h30m"
    step = typed.post()
    assert step.code == 0 and step.warnings.startswith("EC2 shows nothing with the tag")


@pytest.mark.parametrize("name", ["name", "ttl", "job_status"])
def test_bad_input_is_one_error_and_opens_nothing(job, relay, name):
    bad = job({"LEAKSWEEP_URL": relay.url}, **{name: HOSTILE})
    before = dict(bad.env)
    step = bad.main()
    assert step.code == 1 and [command for command, _ in step.commands] == ["error"]
    assert step.errors.startswith(f"{name.replace('_', '-')} 'x\\n::add-mask::y\\r")
    assert (bad.env, bad.outputs, bad.post().log, relay.bodies) == (before, {}, "", [])


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"strict": "ture"}, "strict 'ture' must be true or false"),
        ({"nodes": "1.5"}, "nodes '1.5' must be a whole number"),
        ({"nodes": "2,4"}, "nodes '2,4' must be a whole number"),
        ({"reuse": "true", "name": " "}, "reuse needs a name"),
        ({"role": "launcher"}, "is not the ARN of a role"),
        ({"role": "arn:aws:iam::123456789012:role/a", "profile": "b"}, "not both"),
        ({"job_timeout": "110"}, "job-timeout '110' has no unit"),
    ],
)
def test_ambiguous_input_is_refused(read, values, said):
    with pytest.raises(InvalidInput, match=said):
        read(**values)


def test_default_name_is_valid_whatever_the_repository_is_called(read, monkeypatch):
    monkeypatch.setenv("GITHUB_REPOSITORY", "example/.git hub" + "x" * 200)
    monkeypatch.setenv("GITHUB_RUN_ID", "77")
    monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "3")
    name = read().name
    assert (len(name), name[:12], name[-14:-8]) == (128, "gh-.git-hubx", "-77-3-")


def test_every_argument_of_open_is_an_input(read):
    arguments = set(LaunchOptions.__annotations__)
    assert set(read().terms) == arguments
    names = {name.replace("_", "-").replace("regions", "region") for name in arguments}
    assert names <= set(MANIFEST["inputs"])


@pytest.mark.parametrize(("level", "commands"), [("info", []), ("warning", ["warning"])])
def test_message_is_one_line_and_starts_no_command(capsys, level, commands):
    workflow.say(level, HOSTILE)
    step = Step(0, capsys.readouterr().out)
    assert step.log.count("\n") == 1 and [command for command, _ in step.commands] == commands
    assert "\n" not in step.warnings


def test_value_with_a_line_break_sets_no_variable(monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_ENV", str(tmp_path / "env"))
    with pytest.raises(LeaksweepError, match="not one line"):
        workflow.store("GITHUB_ENV", {"A": "fine", "B": HOSTILE})
    assert not (tmp_path / "env").exists()
