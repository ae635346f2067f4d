"""Why an attempt at a teardown failed, in words. Most of these follow the id of a resource."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from leaksweep.domain import denials
from leaksweep.domain.basics.durations import HOUR, format_duration
from leaksweep.domain.basics.kinds import EC2
from leaksweep.domain.basics.text import printable, some
from leaksweep.domain.observe.observations import Place, worth_naming
from leaksweep.domain.observe.outcomes import DeleteFailed, InUse, Outcome, Working
from leaksweep.domain.observe.resources import Resource
from leaksweep.domain.record.intent import Member
from leaksweep.domain.safety import Denied, Reason

WORKER_DIED = "the worker died or ran out of time"
ARRIVED = "showed up during the attempt"
REGION_DENIED = "a service control policy denies it"
STOP_IGNORED = "is still running, though EC2 accepted the call to stop it"
SAVING_AGAIN = "the last one went well, and it now waits for its snapshots"
NO_RECIPE = "EC2 does not show all of its disks"
STILL_LISTED = "EC2 accepted the call, and still lists it"
_MOST_CAUSES = 5


def summary(causes: Mapping[str, list[str]], errors: Mapping[Place, str]) -> str:
    """`causes` maps each cause to the members that it applies to."""
    named = [f"{some(members)} {cause}" for cause, members in list(causes.items())[:_MOST_CAUSES]]
    return "; ".join([*named, *unread(errors)])


def unread(errors: Mapping[Place, str]) -> list[str]:
    """Name the places that failed in the same way together."""
    alike = defaultdict(list)
    for place, error in worth_naming(errors).items():
        alike[error].append(str(place))
    return [f"{some(names, 20)} could not be read: {error}" for error, names in alike.items()]


def nothing_deleted(denied: Denied, errors: Mapping[Place, str]) -> str:
    parts = [f"nothing was deleted: {denials.explain(denied)}", *unread(errors)]
    return printable("; ".join(parts))


def denied(verdict: Denied) -> DeleteFailed:
    """Return the outcome of a delete for which there was no permit."""
    outcome = InUse if verdict.reason is Reason.USED_ELSEWHERE else DeleteFailed
    return outcome(printable(denials.explain(verdict), 300))


def not_described(error: str, resource_ids: Sequence[str]) -> str:
    return f"{some(resource_ids, 3)} may still exist: {error}"


def refused(outcome: DeleteFailed) -> str:
    return f"could not be deleted: {outcome.error}"


def protection_unread(error: str) -> DeleteFailed:
    return DeleteFailed(f"could not be checked for termination protection: {error}")


def not_stopped(outcome: DeleteFailed) -> DeleteFailed:
    return DeleteFailed(f"is not terminated, since EC2 refused to stop it: {outcome.error}")


def not_asked(error: str) -> DeleteFailed:
    return DeleteFailed(f"could not be snapshotted: {error}")


def not_saved(latest: Resource | None) -> str:
    """`latest` is the last snapshot of a disk that has no completed one."""
    if latest is None:
        return not_asked("EC2 shows no snapshot of one of its disks").error
    return not_asked(
        f"{latest.id} is in the state {latest.state}. {latest.busy}".rstrip(". ")
    ).error


def ignored(member: Member) -> str:
    service = "EC2" if member.kind.source == EC2 else "AWS"
    return f"is still {member.state}, though {service} accepted the call to delete it"


def not_read(error: str) -> str:
    return printable(f"could not be read: {error}", 120)


def too_slow(member: Member) -> str:
    return f"has been {member.state} for over {_allowed_time(member)}"


def still_working(member: Member, outcome: Working) -> str:
    return f"has not gone after {_allowed_time(member)}: {outcome.step}"


def _allowed_time(member: Member) -> str:
    seconds = member.kind.delete_takes
    return "an hour" if seconds == HOUR else format_duration(seconds)


def left_behind(member: Member, outcome: Outcome | None) -> str:
    if isinstance(outcome, Working):
        return printable(still_working(member, outcome), 120)
    if not isinstance(outcome, DeleteFailed):
        outcome = DeleteFailed(f"it is still {member.state}")
    return printable(refused(outcome), 120)
