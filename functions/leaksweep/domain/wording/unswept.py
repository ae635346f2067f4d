"""Alerts about an account that no scheduled sweep looks at."""

from collections.abc import Sequence

from leaksweep.domain.alerts import Draft
from leaksweep.domain.text import count


def cause(account: str, removed: bool) -> str:
    if removed:
        return f"account {account} still has intents, but was taken out of Accounts"
    return f"account {account} has intents, but its scheduled sweeps have stopped"


def fix(removed: bool) -> str:
    if removed:
        return (
            "Put the account back in Accounts. Or terminate its clusters by hand, and then run "
            "`leaksweep down` and `leaksweep abandon` with the id of each intent."
        )
    return (
        "Check that the sweeper's trigger on the sweep queue is enabled and that Lambda is not "
        "throttling it, and read the sweeper's log. Until then, `leaksweep sweep` sweeps it once."
    )


def account_unswept(account: str, removed: bool, intents: Sequence[str]) -> Draft:
    reason = (
        f"No sweep looks at {count(len(intents), 'intent')}: {cause(account, removed)}. "
        f"A cluster that leaks there is not torn down, and goes on billing. {fix(removed)}"
    )
    return Draft("account_unswept", reason, f"leaksweep status --account {account}", intents)


def swept_again(account: str) -> str:
    return f"Account {account} is swept on schedule again."


def no_intents(account: str) -> str:
    return f"Every intent of account {account} has closed. The account is still not swept."
