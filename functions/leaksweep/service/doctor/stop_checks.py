"""The checks of `leaksweep doctor` on the right to stop instances, and on the setting `enrol`."""

from collections.abc import Iterator
from functools import partial

from leaksweep.cloud import permissions
from leaksweep.cloud.calls import explain
from leaksweep.domain.basics.names import ttl_tag
from leaksweep.domain.basics.text import some
from leaksweep.service.basics.context import Services
from leaksweep.service.doctor.check import Check, of_right

_ASKING = 20  # Seconds for all the member accounts.


def of_hub(services: Services) -> Iterator[Check]:
    """Check that the worker may stop if and only if it should. An unused right gets no line."""
    settings, role = services.settings, services.teardown_role
    if not role:
        return
    enforces = settings.mode == "enforce"
    may = permissions.may_stop(services.clouds, role)
    if enforces or may:
        yield of_right("stopping", may, enforces, f"{settings.mode} mode", "stop members")
    enrols = settings.enrol == "tag"
    may = permissions.may_stop_enrolled(services.clouds, role)
    if enrols or may:
        setting = f"{settings.mode} mode with Enrol={settings.enrol}"
        action = f"stop an instance by its tag {ttl_tag(settings.deployment)}"
        yield of_right("enrolment", may, enrols and enforces, setting, action)


def of_members(services: Services) -> Iterator[Check]:
    """Compare each Enrol with the hub's. An older member stack fails only if the hub enrols."""
    if not services.teardown_role:
        return
    clouds, wanted = services.clouds, services.settings.enrol
    ask = partial(permissions.member_enrol, clouds)
    results = services.everywhere(ask, clouds.accounts[1:], services.clock.now() + _ASKING)
    for account, enrol in results.items():
        if enrol != wanted and "tag" in (enrol, wanted):
            yield _difference(account, enrol, wanted)
    if wanted == "tag":
        if results and all(enrol == wanted for enrol in results.values()):
            yield Check("member accounts' enrolment", True, "each has Enrol=tag, as the hub has")
    elif older := [account for account, enrol in results.items() if enrol is None]:
        detail = f"--on-expiry stop and --idle need the current infra/member.yaml in {some(older)}"
        yield Check("member accounts' stacks", True, detail)


def _difference(account: str, enrol: str | Exception | None, wanted: str) -> Check:
    name = f"enrolment in {account}"
    fix = f"Deploy the current infra/member.yaml in that account, with Enrol={wanted}."
    if isinstance(enrol, Exception):
        return Check(name, None, f"could not be read: {explain(enrol)}", fix)
    if enrol is None:
        return Check(name, False, "its stack is from a release that cannot stop instances", fix)
    return Check(name, False, f"it has Enrol={enrol}, and the hub has Enrol={wanted}", fix)
