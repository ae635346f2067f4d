"""`leaksweep drill`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

from leaksweep.cli import failures, options, terminal
from leaksweep.cli.options import flag
from leaksweep.cli.screens import stack as reports
from leaksweep.client.errors import InvalidInput, LeaksweepError
from leaksweep.domain.basics.text import count, some

if TYPE_CHECKING:
    from leaksweep import Client
    from leaksweep.cli.drill.exercise import Exercise

_INTERRUPTED = 130

_YES = flag("--yes -y", "Do not ask before launching. Without a terminal, you must give this.")


def drill(
    client: "Client",
    subnet: str | None = flag(
        "--subnet ID",
        "Launch the instance in this subnet, which needs no route to the internet. The default is "
        "a subnet of the default VPC.",
    ),
    region: str | None = flag(
        "--region REGION",
        "Launch the instance in this region. The default is your own if the stack watches it, or "
        "else the first that the stack watches.",
    ),
    yes: bool = _YES,
    as_json: bool = options.JSON,
) -> None:
    """Leak one tiny instance, and check that the stack removes it.

    The drill says what it costs, asks, and launches the instance with your own credentials. It then
    waits for the stack's schedule, and checks each step: seen, warned, ended, stopped, saved,
    terminated, confirmed and alerted. In report mode it checks as far as it can. It always removes
    its instance and the snapshot of its disk, even if you press Ctrl-C.

    The exit code is 1 if a step failed, or else 4 if a step could not be checked.
    """
    from leaksweep.cli import aws
    from leaksweep.cli.drill import plan
    from leaksweep.cli.drill.exercise import Exercise, deferring_signals
    from leaksweep.cli.drill.instance import Instance
    from leaksweep.cli.drill.steps import STEPS
    from leaksweep.cloud.clock import SystemClock
    from leaksweep.scan import prices

    subnet = None if subnet is None else plan.parse_subnet(subnet)
    region = None if region is None else plan.parse_region(region)
    clock = SystemClock()
    client.launcher = "leaksweep drill"
    clients, home = aws.clients(client.session)
    with terminal.waiting("Planning the drill"):
        health, info = client.health()["checks"], client.info()
        _refuse_if_paused(info["paused_by"])
        notes = _waiting_for_approval(client)
        region = plan.choose_region(region, home, info["settings"]["regions"])
        ec2, timing = clients("ec2", region, None), plan.Timing.of(info["settings"])
        chosen = plan.make(ec2, region, subnet)
        keys = (f"{region}/{name}" for name in chosen.images)
        known, _ = prices.look_up(clients, keys, prices.default_cache(), clock.now())
    _ask(plan.briefing(chosen, timing, known, info["mode"]), yes)

    with deferring_signals() as interrupted:
        instance = Instance(ec2, chosen, clock)
        exercise = Exercise(client, instance, region, timing, clock, interrupted)
        exercise.run(STEPS[info["mode"]])
        report = _report(exercise, health) | {"mode": info["mode"], "notes": notes}
        terminal.result(report, as_json, reports.drill)
    _exit(report)


def _refuse_if_paused(paused_by: str | None) -> None:
    if paused_by:
        raise LeaksweepError(
            f"the stack is paused by {paused_by}, so the step ended would fail and nothing "
            f"was launched. Run `{options.command('resume')}` when it is safe",
            "paused",
        )


def _waiting_for_approval(client: "Client") -> list[str]:
    """The breaker never holds the drill's intent, so a drill that passes must not hide it."""
    waiting = [each["name"] for each in client.list(state="suspect") if each["needs_approval"]]
    if not waiting:
        return []
    return [
        f"The sweeper will not end {count(len(waiting), 'other intent')} without an operator's "
        f"approval: {some(waiting)}. See `{options.command('status', '--state', 'suspect')}`."
    ]


def _ask(lines: list[str], yes: bool) -> None:
    with terminal.page(stderr=True) as page:
        for line in lines:
            page.line(line)
    if not (yes or terminal.will_ask(yes)):
        raise InvalidInput("there is no terminal to ask on, so nothing was launched: give --yes")
    terminal.confirm("Launch it?", yes)


def _report(exercise: "Exercise", health: list[dict[str, Any]]) -> dict[str, Any]:
    checks = {name: {"check": name, **asdict(each)} for name, each in exercise.findings.items()}
    # SNS accepts an alert even if it has nobody to give it to.
    unheard = next((c for c in health if c["check"] == "subscribers" and not c["ok"]), None)
    if unheard and checks["alerted"]["ok"]:
        doubt = f"but it may not arrive (subscribers: {unheard['detail']})"
        detail = f"{checks['alerted']['detail']}, {doubt}"
        checks["alerted"] = {**unheard, "check": "alerted", "detail": detail}
    return {
        "ok": all(check["ok"] for check in checks.values()),
        "failed": next((name for name, check in checks.items() if check["ok"] is False), None),
        "interrupted": exercise.interrupted(),
        "intent": exercise.intent,
        "region": exercise.region,
        "instance": exercise.instance.id,
        "instance_type": exercise.instance.type,
        "checks": list(checks.values()),
    }


def _exit(report: dict[str, Any]) -> None:
    if failed := next((check for check in report["checks"] if check["ok"] is False), None):
        terminal.warn(f"the step {failed['check']} failed: {failed['detail']}. {failed['fix']}")
        raise typer.Exit(1)
    if report["interrupted"]:
        raise typer.Exit(_INTERRUPTED)
    if unchecked := [check["check"] for check in report["checks"] if check["ok"] is None]:
        terminal.warn(f"incomplete: could not check {some(unchecked, 6)}")
        raise typer.Exit(failures.INCOMPLETE)
