"""The command as a real process: prompts, colour, width, completion and start-up."""

import os
import re
import signal
import subprocess
import sys

import pytest
from rich.cells import cell_len

from tests.fakes.world import OPERATOR
from tests.support.cli import Terminal, shell

STYLE = re.compile(r"\x1b\[[0-9;]*m")
COLOUR = re.compile(r"\x1b\[([0-9]+;)*[39][0-8][;m]")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    with shell(monkeypatch, capsys, tmp_path) as running:
        yield running


def python(*arguments, **env):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | env, capture_output=True, text=True, check=True)


def test_down_does_nothing_unless_the_answer_is_yes(cli):
    intent_id, (node,) = cli.launch("web")
    with Terminal("down web") as terminal:
        terminal.expect("[y/N]")
        assert node.id in terminal.screen
        terminal.type("\n")
        assert terminal.finish() == 1
    assert cli.world.intent(intent_id).live


def test_down_acts_on_the_intent_it_showed_even_if_the_name_moves_on(cli):
    first, _ = cli.launch("web")
    with Terminal("down web") as terminal:
        terminal.expect("[y/N]")
        cli.world.down(first, by=OPERATOR)
        cli.world.run(30)
        second, nodes = cli.launch("web")
        terminal.type("y\n")
        assert terminal.finish() == 0
    assert cli.world.intent(second).live and cli.world.ec2().alive() == nodes


@pytest.mark.parametrize(("columns", "no_color"), [(80, ""), (160, "1")])
def test_status_fits_the_terminal_and_heeds_no_color(cli, columns, no_color):
    cli.launch("東京" * 60, "--ttl 1h --contact '[blink]ml[/]'")
    with Terminal("status", columns, NO_COLOR=no_color) as terminal:
        assert terminal.finish() == 0
    assert bool(COLOUR.search(terminal.screen)) != bool(no_color)
    plain = STYLE.sub("", terminal.screen)
    assert "[blink]ml[/]" in plain and "…" in plain
    assert max(map(cell_len, plain.splitlines())) <= columns


def test_watch_redraws_until_it_is_interrupted(cli):
    cli.launch("web")
    with Terminal("status --watch --interval 1s") as terminal:
        terminal.expect("web")
        cli.world.open("second")
        terminal.expect("second")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.finish() == 130
    assert "Traceback" not in terminal.screen


def test_a_name_that_the_locale_cannot_write_is_escaped(cli):
    cli.launch("東京")
    assert r"\u6771\u4eac" in python("-m", "leaksweep", "status", PYTHONIOENCODING="ascii").stdout


def test_completion_offers_the_states():
    words = {"COMP_WORDS": "leaksweep status --state tear", "COMP_CWORD": "3"}
    offered = python("-m", "leaksweep", _LEAKSWEEP_COMPLETE="complete_bash", **words)
    assert offered.stdout.split() == ["tearing_down", "teardown_failed"]


def test_start_up_loads_nothing_heavy_and_scan_needs_no_extra():
    def loaded(*modules):
        script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
        return {name.partition(".")[0] for name in python("-c", script).stdout.split()}

    extras = {"moto", "pynamodb", "aws_lambda_powertools"}
    assert not loaded("leaksweep.cli.app") & {"botocore", "jinja2", "rich", *extras}
    assert (
        not loaded("leaksweep.scan.report", "leaksweep.cli.aws", "leaksweep.cli.adopting") & extras
    )
