"""The pages fit a phone, a desktop and paper."""

import re
import subprocess

import pytest

from tests.browser.looking import spilling, text
from tests.browser.results import each_page

PHONE, TABLET, DESKTOP = 360, 900, 1280


@each_page()
@pytest.mark.parametrize("rows", [0, 10])
def test_a_small_page_fits_every_width(visit, subject, rows):
    page = visit(subject.html(rows))
    assert page.locator(f"#{subject.table} tbody tr").count() == rows
    assert page.locator(".empty").count() == (rows == 0)
    assert not re.search(r"\b(None|nan|undefined)\b(?! was)", text(page))
    for width in (DESKTOP, TABLET, PHONE):
        page.set_viewport_size({"width": width, "height": 800})
        assert spilling(page) == [], width


@each_page("scan", "report")
def test_5000_rows_fit_a_desktop_and_a_phone_and_can_be_sorted(visit, subject):
    page = visit(subject.html(5000))
    assert spilling(page) == []
    page.set_viewport_size({"width": PHONE, "height": 800})
    assert spilling(page) == []
    names = page.eval_on_selector(
        f"#{subject.table}",
        """(table) => {
          table.querySelector("button").click();
          return [...table.tBodies[0].rows].map((row) => row.cells[0].firstChild.data);
        }""",
    )
    numbers = [int(name[4:]) for name in names if name.startswith("job-")]
    assert (len(names), numbers[:4999]) == (5000, list(range(1, 5000)))
    assert len(subject.html(5000).encode()) < 5e6, "it must be small enough to mail"


@each_page("scan", "report")
def test_on_a_phone_every_cell_is_shown_and_every_button_is_one_line(visit, subject):
    page = visit(subject.html(10), PHONE)
    row = page.locator(f"#{subject.table} tbody tr").first
    assert all(cell.is_visible() for cell in row.locator("> :not(:empty)").all())
    heights = {each.bounding_box()["height"] for each in page.locator("th button").all()}
    assert min(heights) >= 24
    assert max(heights) < 40


@each_page()
def test_the_page_reads_the_same_with_scripts_off(visit, subject):
    plain = visit(subject.html(10), java_script_enabled=False)
    assert text(plain) == text(visit(subject.html(10)))
    assert plain.locator("button").count() == 0
    assert plain.locator(".ranking .bar").first.is_visible()


@each_page("scan", "report")
def test_print_has_every_row_and_the_headings_on_every_sheet(visit, subject, tmp_path):
    file = tmp_path / "page.pdf"
    visit(subject.html(60), PHONE).pdf(path=file, format="A4")
    printed = subprocess.check_output(["pdftotext", "-layout", file, "-"], text=True)
    sheets = printed.split("\f")[:-1]
    assert 2 < len(sheets) < 7
    assert "By owner" in sheets[0]
    assert {row["name"] for row in subject.rows(60)} <= set(printed.split())
    for number, sheet in enumerate(sheets, 1):
        assert f"{number} of {len(sheets)}" in sheet
        if kept := sheet.count("leaksweep restore"):
            assert "Kept until" in sheet
        if len(re.findall(r"^job-", sheet, re.MULTILINE)) > kept:
            assert subject.price in sheet
