"""One line of `leaksweep doctor`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Check:
    check: str
    ok: bool | None  # None: it could not be checked.
    detail: str
    fix: str = ""
    command: str = ""  # The end of `fix`, if that is a command to paste.


def of_right(name: str, may: bool | None, wanted: bool, setting: str, action: str) -> Check:
    """Compare what IAM's simulator says of the teardown role with what `setting` calls for."""
    if may is None:
        detail = (
            f"{setting}, and it is unknown whether the teardown role may {action}: IAM's simulator "
            "finds that an SCP denies it, but cannot judge every condition of an SCP"
        )
        return Check(name, None, detail, "Read your SCPs, or try it with `leaksweep drill`.")
    detail = f"{setting}, and the teardown role {'may' if may else 'may not'} {action}"
    fix = "Look for an SCP, a permissions boundary or an added policy on that role, and redeploy."
    return Check(name, may == wanted, detail, fix)
