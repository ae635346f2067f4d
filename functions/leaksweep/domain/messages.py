"""An alert's three published forms: text for people, JSON for programs, and chat."""

import json
import re
from typing import Any

from leaksweep.domain.alerts import ALERT_KINDS, Alert
from leaksweep.domain.prices import BASIS
from leaksweep.domain.text import printable, timestamp

EVENT_VERSION = 1
DEFAULT_STACK = "leaksweep"
_SUBJECT = 99
_LISTED = 50


def headline(alert: Alert) -> str:
    about = alert.name or (f"account {alert.account}" if alert.account else "the stack")
    if alert.kind == "resolved":
        return f"resolved: {about} ({alert.resolves})"
    return f"{about} {ALERT_KINDS.get(alert.kind, ('', alert.kind))[1]}"


def subject(alert: Alert) -> str:
    return printable(f"[leaksweep] {headline(alert)}", _SUBJECT)


def command(alert: Alert, stack: str) -> str:
    """Commands hold only ids that we made or checked, never a caller's text."""
    needs_stack = alert.command and not alert.command.startswith("leaksweep scan")
    if needs_stack and stack != DEFAULT_STACK:
        return f"{alert.command} --stack {stack}"
    return alert.command


def text(alert: Alert, stack: str, usd_per_hour: float | None) -> str:
    lines = [printable(headline(alert)), "", alert.reason, ""]
    lines += [f"{label + ':':<10} {value}" for label, value in _facts(alert, usd_per_hour)]
    if alert.resources:
        lines += ["", "Resources:", *(f"  {each}" for each in _listed(alert))]
    if alert.command:
        lines += ["", "To run next:", f"  {command(alert, stack)}"]
    return "\n".join([*lines, "", f"{alert.kind} alert {alert.id} from stack {stack}"])


def event(alert: Alert, stack: str, usd_per_hour: float | None) -> dict[str, Any]:
    return {
        "version": EVENT_VERSION,
        "id": alert.id,
        "kind": alert.kind,
        "severity": alert.severity,
        "time": timestamp(alert.time),
        "intent": alert.intent,
        "name": alert.name,
        "resources": alert.resources,
        "reason": alert.reason,
        "resource_count": alert.resource_count,
        "account": alert.account or None,
        "regions": alert.regions,
        "owner": alert.owner or None,
        "contact": alert.contact or None,
        "resolves": alert.resolves or None,
        "command": command(alert, stack) or None,
        "usd_per_hour": usd_per_hour,
    }


def chat(alert: Alert, stack: str, usd_per_hour: float | None) -> str:
    """Return a custom notification for Amazon Q Developer in chat applications."""
    lines = [alert.reason, *(f"{label}: {value}" for label, value in _facts(alert, usd_per_hour))]
    if alert.resources:
        lines.append(f"Resources: {', '.join(_listed(alert))}")
    content: dict[str, Any] = {
        "textType": "client-markdown",
        "title": _inert(headline(alert))[:250],
        # A code block shows outside text as it is, where markup and links would be live.
        "description": "```\n" + _inert("\n".join(lines))[:7000] + "\n```",
    }
    if alert.command:
        content["nextSteps"] = [f"`{command(alert, stack)[:340]}`"]
    metadata = {"threadId": alert.intent or stack, "eventType": alert.kind}
    return json.dumps(
        {
            "version": "1.0",
            "source": "custom",
            "id": alert.id,
            "content": content,
            "metadata": metadata,
        }
    )


def attributes(alert: Alert) -> dict[str, str]:
    """Return what filter policies can match. SNS refuses empty values."""
    names = ("kind", "severity", "owner", "contact", "account")
    return {name: value for name in names if (value := getattr(alert, name))}


def _facts(alert: Alert, usd_per_hour: float | None) -> list[tuple[str, str]]:
    cost = "unknown" if usd_per_hour is None else f"${usd_per_hour:,.2f} an hour ({BASIS})"
    facts = {
        "Intent": alert.intent,
        "Account": alert.account,
        "Regions": ", ".join(alert.regions),
        "Owner": alert.owner,
        "Contact": alert.contact,
        "Cost": cost if alert.shape else "",
        "Time": timestamp(alert.time),
    }
    return [(label, printable(value)) for label, value in facts.items() if value]


def _listed(alert: Alert) -> list[str]:
    shown = [printable(each, 300) for each in alert.resources[:_LISTED]]
    more = alert.resource_count - len(shown)
    return [*shown, f"and {more} more"] if more > 0 else shown


def _inert(value: str) -> str:
    """Keep text from closing the code block, and from mentioning anyone even inside it."""
    value = value.replace("`", "'").replace("<", "\u2039").replace(">", "\u203a")
    return re.sub(r"(?<!\w)@", "@\u200b", value)
