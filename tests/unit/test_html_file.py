"""The file of --html is refused early, or written whole."""

import errno
import os
from pathlib import Path

import pytest

from leaksweep.cli import html_file
from leaksweep.domain.basics.errors import BadInput


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "it is a folder"),
        ("missing/page.html", "there is no folder"),
        ("--json", "looks like an option"),
        ("-", "looks like an option"),
        ("x" * 300, "too long"),
    ],
)
def test_a_file_that_cannot_be_written_is_bad_input(name, cause):
    with pytest.raises(BadInput, match=cause):
        html_file.check(Path(name))
    assert os.listdir() == []


def test_a_pipe_is_not_replaced_by_a_file():
    os.mkfifo("pipe")
    with pytest.raises(BadInput, match="a device or a pipe"):
        html_file.check(Path("pipe"))


def test_checking_creates_nothing_and_changes_nothing():
    Path("old.html").write_text("old")
    for path in (None, Path("old.html"), Path("new.html")):
        html_file.check(path)
    assert os.listdir() == ["old.html"]
    assert Path("old.html").read_text() == "old"


def test_the_page_is_utf8_and_only_standard_error_says_where_it_went(folder, capsys):
    html_file.save(Path("page.html"), "größe")
    assert Path("page.html").read_bytes() == "größe".encode()
    assert capsys.readouterr() == ("", f"leaksweep: wrote the page to {folder}/page.html\n")


def test_a_tilde_that_the_shell_left_means_the_home_folder(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    html_file.check(Path("~/page.html"))
    html_file.save(Path("~/page.html"), "new")
    assert os.listdir() == ["page.html"]


def test_a_private_file_behind_a_link_stays_private_and_linked():
    Path("real.html").touch(0o600)
    Path("link.html").symlink_to("real.html")
    html_file.save(Path("link.html"), "new")
    assert Path("link.html").is_symlink()
    assert Path("real.html").read_text() == "new"
    assert Path("real.html").stat().st_mode & 0o777 == 0o600


def test_a_full_disk_leaves_the_old_page_and_no_draft(monkeypatch):
    def write_half(path, data):
        path.write_text(data[:1].decode())
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("page.html").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(OSError, match=r"cannot write 'page\.html': No space left"):
        html_file.save(Path("page.html"), "new")
    assert os.listdir() == ["page.html"]
    assert Path("page.html").read_text() == "old"
