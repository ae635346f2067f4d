"""Alerts about what is part of a cluster and lacks its tag."""

from collections.abc import Sequence
from dataclasses import replace

from leaksweep.domain.basics.names import INTENT_TAG, KEEP_TAG
from leaksweep.domain.basics.text import printable
from leaksweep.domain.members.words import notes, remnants
from leaksweep.domain.record.alert import Draft
from leaksweep.domain.record.billing import dearest_first
from leaksweep.domain.record.intent import Intent, Member, ids

ALL_COVERED = "Each resource that lacked the tag now has one, or is gone."


def shares(filter_name: str, value: str, parents: Sequence[str]) -> str:
    """Say how an instance belongs to the cluster. This follows its id."""
    if filter_name == "reservation-id":
        how = "was launched by the same call as a member"
    elif filter_name.startswith("tag:") and not value.startswith("lt-"):
        how = f"shares the tag {filter_name.removeprefix('tag:')}={value} with a member"
    else:
        how = f"uses the cluster's {value}"
    return printable(f"{how}, and belongs to {parents[0]}" if parents else how, 200)


def outlives(holder: str) -> str:
    return (
        f"is not deleted with its {'instance' if holder.startswith('i-') else 'gateway'} {holder}"
    )


def made_for(cluster: str) -> str:
    return printable(f"was made by a controller of the EKS cluster {cluster}", 200)


def while_live(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        f"These seem to be part of the cluster, but lack its tag, so a teardown will leave them "
        f"billing: {notes(found)}. To cover an instance, put {INTENT_TAG}={intent.id} on its "
        "group or fleet if it has one, and otherwise on the instance. One that is older than the "
        "intent needs `leaksweep adopt` instead. A volume or address needs the tag, and an intent "
        "that was opened with --delete. An EKS controller has an option for the tags that it sets. "
        f"Tag whatever should stay with {KEEP_TAG}."
    )
    return _draft(intent, reason, found)


def at_closing(intent: Intent, found: Sequence[Member]) -> Draft:
    reason = (
        "The intent has closed. These seemed to be part of its cluster but lack its tag, so they "
        f"were not deleted and are still billing: {notes(found)}. "
        "Check that nobody uses them before you delete them."
    )
    return replace(_draft(intent, reason, found), remnants=remnants(found))


def _draft(intent: Intent, reason: str, found: Sequence[Member]) -> Draft:
    command = f"leaksweep status {intent.id} --refresh"
    return Draft("uncovered", reason, command, ids(dearest_first(found)))
