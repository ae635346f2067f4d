"""What a drill says before it launches anything."""

import math

from leaksweep.cli.drill.plan import Plan
from leaksweep.cli.drill.timing import Timing
from leaksweep.domain.basics.durations import HOUR, MINUTE, format_duration
from leaksweep.domain.observe.prices import PriceCache


def briefing(plan: Plan, timing: Timing, prices: PriceCache, mode: str) -> list[str]:
    first, *others = plan.images
    instead = f" If EC2 refuses that type, it tries {', '.join(others)}." if others else ""
    lifetime = math.ceil(timing.last_resort / MINUTE) * MINUTE
    lines = [
        f"The drill launches one {first} with no public address in {plan.subnet} "
        f"({plan.region}), with your credentials, and leaks it.{instead}",
        f"It takes about {format_duration(timing.usual)}. {_cost(plan, prices, lifetime)}",
        "The stack's subscribers get its alerts, about a cluster whose name starts with drill-.",
        f"If this command is killed, the instance shuts itself down after "
        f"{format_duration(lifetime)}.",
    ]
    if mode == "report":
        lines.append("The stack is in report mode, so the drill cannot check the teardown itself.")
    return lines


def _cost(plan: Plan, prices: PriceCache, lifetime: float) -> str:
    hourly = [prices.hourly({f"{plan.region}/{name}": 1}) for name in plan.images]
    known = [usd for usd in hourly if usd is not None]
    if len(known) < len(hourly):
        return (
            "The exact price could not be read. These types cost about 1 or 2 cents an hour at "
            "most, plus a small disk."
        )
    most = math.ceil(100 * max(known) * lifetime / HOUR) / 100
    return (
        f"It costs at most ${max(known):.4f} an hour ({prices.basis}), and so at most "
        f"${most:.2f} in all, plus a small disk."
    )
