"""Layout and wording."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from leaksweep.cli import words
from leaksweep.cli.cells import Column
from leaksweep.cli.page import Page

ID = "main-" + "a" * 20
COLUMNS = (Column("NAME", shrinks=True), Column("ID"), Column("EXTRA", needs=100), Column("WHY"))
PROSE = "a reason of many words " * 6 + "end"


def lines(width, name="web", why=PROSE):
    page = Page(width)
    page.table(COLUMNS, [(name, ID, "extra", why)])
    return page.text().plain.split("\n")


@settings(deadline=None)
@example("x" * 20, "0", 50)  # The last column has room for its text, and not for its title.
@given(st.text(max_size=300), st.text(max_size=300), st.integers(40, 200))
def test_any_text_is_inert_and_fits_and_an_id_is_never_cut(name, why, width):
    drawn = lines(width, name, why)
    assert all(line.isprintable() and cell_len(line) <= width for line in drawn)
    assert ID in drawn[1]


def test_a_pipe_gets_one_whole_line_for_each_row():
    assert lines(None, "n" * 128)[1:] == ["  ".join(("n" * 128, ID, "extra", PROSE))]


def test_prose_goes_beside_its_row_if_there_is_room_and_otherwise_below():
    assert "extra  a reason" in lines(160)[1]
    _, row, *below = lines(60)
    assert row == f"web   {ID}"
    assert " ".join(below).split() == PROSE.split()


def test_markup_is_text():
    page = Page(80)
    page.line("[bold]x[/bold] :smile:")
    assert page.text().plain == "[bold]x[/bold] :smile:" and not page.text().spans


def test_a_command_is_never_wrapped_or_cut():
    page, command = Page(80), "leaksweep adopt a --instance " + "i-0123456789abcdef0," * 5000
    page.command(command)
    assert page.text().plain == f"  {command}"


@pytest.mark.parametrize(
    ("amounts", "text"),
    [
        ([1200, 0.5], "$1,200.50/hour (on-demand list price)"),
        ([0.0042], "$0.004/hour (on-demand list price)"),
        ([2, None], "$2.00/hour (on-demand list price), plus 1 cluster of unknown price"),
        ([0, None], "unknown (on-demand list price)"),
    ],
)
def test_total_cost(amounts, text):
    assert words.total_cost(amounts, basis="on-demand list price") == text


@pytest.mark.parametrize(
    ("span", "text"), [(-3, "0s"), (59, "59s"), (3725, "1h2m"), (200_000, "2d7h")]
)
def test_an_age_keeps_two_units(span, text):
    assert words.roughly(span) == text
