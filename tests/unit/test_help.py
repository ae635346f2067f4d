"""The command line's help, as an 80-column terminal shows it."""

import pytest
import typer

from leaksweep.cli import app

GROUP = typer.main.get_command(app.app)
COMMANDS = {"": GROUP, **GROUP.commands}


@pytest.fixture
def shown(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")

    def help_of(name):
        assert app.invoke([*name.split(), "--help"]) == 0
        return capsys.readouterr().out

    return help_of


@pytest.mark.parametrize("name", COMMANDS)
def test_help_fits_the_terminal_and_splits_no_flag_or_example(shown, name):
    lines = shown(name).splitlines()
    assert [line for line in lines if len(line) > 80 or line.endswith("-")] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_description_is_shown_in_full(shown, name):
    command, text = COMMANDS[name], " ".join(shown(name).split())
    for description in (command.help, *(each.help for each in command.params)):
        assert description.endswith(".")
        assert " ".join(description.replace("\b", "").split()) in text


def test_each_summary_takes_one_line_of_the_list(shown):
    lines = [line.split(maxsplit=1) for line in shown("").splitlines()]
    for name, command in GROUP.commands.items():
        assert [name, command.help.splitlines()[0]] in lines
