"""The command line says what still runs after an ending."""

import pytest

from tests.protocol.machines import run_until
from tests.protocol.scenes import HOUR, MINUTE
from tests.support.cli import shell


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path) as it:
        yield it


def test_spared_machine_is_said_to_run_and_the_reports_command_adopts_it(cli):
    world = cli.world
    intent, (node,) = cli.launch("box", "--ttl 10m --on-expiry stop --keep-stopped 10m")
    run_until(world, lambda: not world.intent(intent).live, work=False)
    world.ec2().start(node)
    world.run(HOUR)
    assert "it left 1 instance running" in cli(f"down {intent} --yes").out
    assert f"spared, since {node.id} was started" in cli(f"status {intent}").out

    cli(f"{cli('report').line('leaksweep adopt')} --yes")
    world.run(3 * MINUTE)
    assert cli("status box --json").json["state"] == "up"
    assert cli("report --json").json["still_billing"] == []


def test_trial_has_a_row_for_a_job_that_ended_and_left_an_instance(cli):
    cli.world.deploy(mode="report")
    leaky, _ = cli.launch("leaky")
    tidy, (node,) = cli.launch("tidy")
    cli.world.ec2().terminate(node)
    for intent in (leaky, tidy):
        cli(f"down {intent} --yes --no-wait")
    cli.world.run(MINUTE)
    assert [each["id"] for each in cli("status --trial --json").json] == [leaky]
    shown = cli("status --trial")
    assert "torn down" in shown.line("leaky")
    assert "1 ended cluster would have been torn down" in shown.out
