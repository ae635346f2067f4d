"""`leaksweep report`."""

from typing import TYPE_CHECKING

import typer

from leaksweep.cli import failures, html_file, options, terminal
from leaksweep.cli.options import flag
from leaksweep.cli.screens import report as screen

if TYPE_CHECKING:
    from leaksweep import Client


def report(
    client: "Client",
    since: str = flag(
        "--since DURATION", "Cover this much of the past, such as 24h or 7d.", default="30d"
    ),
    html: html_file.Html = None,
    as_json: bool = options.JSON,
) -> None:
    """Show the leaks that were caught, and what they cost.

    The report also lists what still bills and needs a person. After a trial in report mode, it
    shows what would have been torn down, and which of those clusters were wanted after all. It
    covers your own account, or every account if you are an operator.

    The exit code is 4 if a record or a region could not be read, or if sweeps have stopped.
    """
    from leaksweep.pages import report_page

    html_file.check(html)
    with terminal.waiting("Reading the records"):
        found = client.report(since)
    with html_file.saved_after(html, lambda: report_page(found)):
        terminal.result(found, as_json, screen.report)
    if not found["complete"]:
        terminal.warn(f"incomplete: {found['unreadable'][0]}")
        raise typer.Exit(failures.INCOMPLETE)
