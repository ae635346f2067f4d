"""Checks that the teardown role may do exactly what the settings call for, in every account."""

from collections.abc import Iterator, Mapping
from functools import partial

from leaksweep.cloud import permissions
from leaksweep.cloud.calls import explain
from leaksweep.cloud.kinds.instance import STOP, TERMINATE
from leaksweep.domain.basics.kinds import EC2, GROUPS, KINDS, TAGGING
from leaksweep.domain.basics.names import ttl_tag
from leaksweep.domain.basics.text import some
from leaksweep.domain.sweep.accounts import Account
from leaksweep.service.basics.context import Services
from leaksweep.service.doctor.check import Check

_ASKING = 20  # Seconds for all the member accounts.
_ALLOW_READS = (
    "Allow that service's reads in your SCPs. In a member account, deploy the current "
    "infra/member.yaml. Then run `leaksweep sweep`."
)


def to_terminate(services: Services) -> Iterator[Check]:
    if not (role := services.teardown_role):
        yield Check("permissions", True, "this stack has no IAM roles to compare with its mode")
        return
    may, mode = permissions.may(services.clouds, role, TERMINATE), services.settings.mode
    yield _compare("permissions", may, mode == "enforce", f"{mode} mode", "terminate members")
    for account in services.clouds.accounts[1:]:
        if any(_denied(services, account)):
            yield Check(
                f"permissions in {account}",
                False,
                "a teardown there was denied",
                "Deploy infra/member.yaml in that account with Mode=enforce and the hub's Kinds.",
            )


def _denied(services: Services, account: str) -> Iterator[bool]:
    """A member's roles cannot be simulated from the hub, so we go by what its teardowns met."""
    intents = services.store.intents
    for intent_id, summary in intents.active(account).items():
        if summary.state == "teardown_failed" and (found := intents.find(intent_id, members=False)):
            error = found.record.intent.ended.attempts.last_error
            yield any(
                s in error for s in ("UnauthorizedOperation", "AccessDenied", "cannot assume")
            )


def to_stop(services: Services) -> Iterator[Check]:
    """A right that is neither wanted nor granted gets no line."""
    settings, role = services.settings, services.teardown_role
    if not role:
        return
    enforces = settings.mode == "enforce"
    may = permissions.may(services.clouds, role, STOP)
    if enforces or may:
        yield _compare("stopping", may, enforces, f"{settings.mode} mode", "stop members")
    enrols, tag = settings.enrol == "tag", ttl_tag(settings.deployment)
    may = permissions.may(services.clouds, role, STOP, {tag: "8h"})
    if enrols or may:
        setting = f"{settings.mode} mode with Enrol={settings.enrol}"
        action = f"stop an instance by its tag {tag}"
        yield _compare("enrolment", may, enrols and enforces, setting, action)


def to_keep_disks(services: Services) -> Iterator[Check]:
    """An intent can keep its disks whatever the setting is, so only the mode counts."""
    if not (role := services.teardown_role):
        return
    answers, mode = permissions.may_keep_disks(services.clouds, role), services.settings.mode
    name, wanted, setting = "keeping disks", mode == "enforce", f"{mode} mode"
    if wrong := [right for right, may in answers.items() if may is (not wanted)]:
        yield _compare(name, not wanted, wanted, setting, f"call {some(wrong)}")
    elif wanted and (unknown := [right for right, may in answers.items() if may is None]):
        yield _compare(name, None, wanted, setting, f"call {some(unknown)}")
    elif wanted:
        yield _compare(name, True, wanted, setting, "snapshot members, and delete those snapshots")


def to_delete_kinds(services: Services) -> Iterator[Check]:
    """Check that each group can be listed, and deleted if and only if it should be."""
    settings, role = services.settings, services.teardown_role
    known = services.store.accounts.all()
    states = {each: known[each] for each in services.clouds.accounts if each in known}
    rights = permissions.may_delete_by_group(services.clouds, role) if role else {}
    for group in (group for group in GROUPS if group != EC2):
        deletes = group in settings.kinds and settings.mode == "enforce"
        sources = {kind.source for kind in KINDS if kind.group == group}
        name, what = f"kinds: {group}", f"these are {'deleted' if deletes else 'only reported'}"
        listing, answers = _listing(name, states, sources, what), rights.get(group, {}).items()
        if wrong := [action for action, may in answers if may is (not deletes)]:
            yield _compare(name, not deletes, deletes, what, f"call {some(wrong)}")
        elif deletes and listing.ok and (unknown := [a for a, may in answers if may is None]):
            yield _compare(name, None, deletes, what, f"call {some(unknown)}")
        else:
            yield listing
    yield _listing(
        "kinds: the rest", states, {TAGGING}, "the Tagging API finds them, to be reported"
    )


def _listing(name: str, states: Mapping[str, Account], sources: set[str], fine: str) -> Check:
    failures = [
        f"{source} cannot be listed in account {account}, {where}"
        for account, state in states.items()
        for source, where in state.unread_services.items()
        if source in sources
    ]
    return Check(name, not failures, some(failures, 2, "; ") or fine, _ALLOW_READS)


def of_members(services: Services) -> Iterator[Check]:
    """Compare each member stack's Kinds, Enrol and rights to keep disks with the hub's."""
    clouds, settings = services.clouds, services.settings
    if not (services.teardown_role and (members := clouds.accounts[1:])):
        return
    ask = partial(permissions.member_parameters, clouds)
    found = services.everywhere(ask, members, services.clock.now() + _ASKING)
    kinds = _differences(found, "kinds", "Kinds", ",".join(settings.kinds))
    yield from kinds or [
        Check("member accounts' kinds", True, "each has the same kinds as the hub")
    ]
    enrol = _differences(found, "enrolment", "Enrol", settings.enrol)
    if settings.enrol == "tag":
        alike = Check("member accounts' enrolment", True, "each has Enrol=tag, as the hub has")
        yield from enrol or [alike]
    else:  # An account that cannot be read has its line already.
        yield from (check for check in enrol if check.ok is False)
    for account, stated in found.items():
        if not isinstance(stated, Exception) and stated["Mode"] not in ("enforce", settings.mode):
            why = f"has Mode={stated['Mode']}" if stated["Mode"] else "is of an earlier release"
            detail = f"its stack {why}, so a teardown that keeps disks is denied there, and pages"
            fix = (
                f"Deploy the current infra/member.yaml in that account, with Mode={settings.mode}."
            )
            yield Check(f"keeping disks in {account}", False, detail, fix)


def _differences(
    found: Mapping[str, dict[str, str] | Exception], subject: str, parameter: str, wanted: str
) -> list[Check]:
    fix = f"Deploy the current infra/member.yaml in that account, with {parameter}={wanted}."
    checks = []
    for account, stated in found.items():
        name = f"{subject} in {account}"
        if isinstance(stated, Exception):
            checks.append(Check(name, None, f"could not be read: {explain(stated)}", fix))
        elif (has := stated[parameter]) != wanted:
            detail = f"it has {parameter}={has}, and the hub has {parameter}={wanted}"
            checks.append(Check(name, False, detail, fix))
    return checks


def _compare(name: str, may: bool | None, wanted: bool, setting: str, action: str) -> Check:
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
