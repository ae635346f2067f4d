"""`leaksweep doctor`."""

from typing import TYPE_CHECKING, Any

import typer

from leaksweep.cli import failures, options, terminal
from leaksweep.cli.options import flag
from leaksweep.cli.screens import stack as reports
from leaksweep.client.errors import AccessDenied, InvalidInput, LeaksweepError
from leaksweep.domain.basics.text import some

if TYPE_CHECKING:
    from leaksweep import Client

Check = dict[str, Any]


def doctor(
    client: "Client",
    test_alert: bool = flag(
        "--test-alert", "Also send a test alert, so that you can check that alerts arrive."
    ),
    as_json: bool = options.JSON,
) -> None:
    """Check a deployed stack, and say how to fix what is wrong.

    The checks cover the API, the last sweep, access to each account and region, whether every
    account with intents is swept, whether the stack's permissions match its mode, and whether its
    alerts reach their subscribers.

    The exit code is 1 if a check failed, or else 4 if a check could not be made.
    """
    with terminal.waiting("Checking the stack"):
        checks = [_reachable(client)]
        if checks[0]["ok"]:
            checks += _health(client)
            checks += [_test_alert(client)] if test_alert else []
    report = {"ok": all(check["ok"] for check in checks), "checks": checks}
    terminal.result(report, as_json, reports.checks)
    if failed := [f"{c['check']} ({c['detail']})" for c in checks if c["ok"] is False]:
        terminal.warn(f"failed: {some(failed, 3)}")
        raise typer.Exit(1)
    failures.stop_if_unread([check["check"] for check in checks if check["ok"] is None])


def _reachable(client: "Client") -> Check:
    try:
        info = client.info()
    except InvalidInput:
        raise
    except LeaksweepError as error:
        fix = (
            "Use credentials that have the stack's operator policy."
            if isinstance(error, AccessDenied)
            else "Check --stack, the default region and LEAKSWEEP_URL, and that it is deployed."
        )
        return _check("stack", False, str(error), fix)
    return _check("stack", True, f"{info['stack']} answers {info['owner']}, in {info['mode']} mode")


def _health(client: "Client") -> list[Check]:
    try:
        checks: list[Check] = client.health()["checks"]
    except LeaksweepError as error:
        fix = (
            "The other checks need the stack's operator policy and its operator URL."
            if isinstance(error, AccessDenied)
            else "Run doctor again. If it stays, see the operator function's log."
        )
        return [_check("operator API", False, str(error), fix)]
    return checks


def _test_alert(client: "Client") -> Check:
    try:
        sent = client.test_alert()
    except LeaksweepError as error:
        fix = "See the operator function's log: SNS, or the topics' KMS key, may be refusing it."
        return _check("test alert", False, str(error), fix)
    return _check("test alert", True, f"SNS accepted {sent['id']}: check that it arrives")


def _check(name: str, ok: bool, detail: str, fix: str = "") -> Check:
    return {"check": name, "ok": ok, "detail": detail, "fix": fix, "command": ""}
