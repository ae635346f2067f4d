"""The checks of `leaksweep doctor` on the setting `kinds`, and on the services besides EC2."""

from collections.abc import Iterator, Mapping

from leaksweep.cloud import permissions
from leaksweep.cloud.calls import explain
from leaksweep.domain.basics.kinds import EC2, GROUPS, KINDS, TAGGING
from leaksweep.domain.basics.names import parse_kinds
from leaksweep.domain.basics.text import some
from leaksweep.domain.sweep.accounts import Account
from leaksweep.service.basics.context import Services
from leaksweep.service.doctor.check import Check, of_right

_ASKING = 20  # Seconds for all the member accounts.
_ALLOW_READS = (
    "Allow that service's reads in your SCPs. In a member account, deploy the current "
    "infra/member.yaml. Then run `leaksweep sweep`."
)


def of_hub(services: Services) -> Iterator[Check]:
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
            yield of_right(name, not deletes, deletes, what, f"call {some(wrong)}")
        elif deletes and listing.ok and (unknown := [a for a, may in answers if may is None]):
            yield of_right(name, None, deletes, what, f"call {some(unknown)}")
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
    if not services.teardown_role:
        return
    clouds, wanted = services.clouds, services.settings.kinds
    fix = f"Deploy the current infra/member.yaml in that account, with Kinds={','.join(wanted)}."

    def ask(account: str) -> tuple[str, ...]:
        return parse_kinds(permissions.member_kinds(clouds, account))

    results = services.everywhere(ask, clouds.accounts[1:], services.clock.now() + _ASKING)
    for account, kinds in results.items():
        if isinstance(kinds, Exception):
            yield Check(f"kinds in {account}", None, f"could not be read: {explain(kinds)}", fix)
        elif kinds != wanted:
            detail = f"it has {','.join(kinds)}, and the hub has {','.join(wanted)}"
            yield Check(f"kinds in {account}", False, detail, fix)
    if results and all(kinds == wanted for kinds in results.values()):
        yield Check("member accounts' kinds", True, "each has the same kinds as the hub")
