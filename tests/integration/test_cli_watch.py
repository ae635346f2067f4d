"""What the commands show of an unswept account, and of a lost subscriber."""

import shlex

import pytest

from tests.fakes.sns import PENDING
from tests.fakes.world import ALERTS_TOPIC, caller
from tests.support.cli import shell

MEMBER = "222222222222"


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path, accounts=MEMBER, alert_email="a@b.example") as made:
        made.aws.sns.subscribed(ALERTS_TOPIC, "a@b.example")
        yield made


def test_status_sweep_and_doctor_show_an_account_that_was_removed(cli):
    intent, _ = cli.world.launch("far-away", forever=True, by=caller(MEMBER))
    cli.world.run(60)
    cli.world.deploy(accounts="")
    cli.world.run(60)
    (event,) = cli.world.events("account_unswept")

    for line, code in (("status", 0), (event["command"], 0), (f"status {intent}", 0), ("sweep", 4)):
        assert "taken out of Accounts" in cli(line, code).line("Not swept")
    assert intent in cli("status").line("far-away")
    assert intent in cli("doctor", 1).line(f"sweeps of {MEMBER}")


def test_doctor_prints_the_subscribe_command_on_a_line_of_its_own(cli):
    cli.world.run(60)
    cli.aws.sns.subscribed(ALERTS_TOPIC, "a@b.example", PENDING)

    printed = cli("doctor", 1)

    assert "suspended" in printed.line("subscribers")
    words = shlex.split(printed.line("aws sns"))
    assert (words[:3], words[-1]) == (["aws", "sns", "subscribe"], "a@b.example")
