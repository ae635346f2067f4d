"""Why something is not deleted or stopped, in words."""

from leaksweep.domain.basics.names import INTENT_TAG, KEEP_TAG
from leaksweep.domain.record.intent import Intent
from leaksweep.domain.safety import Denied, Reason

ONLY_LISTED = "is listed by the Tagging API, which also lists what has been deleted"
TAG_REMOVED = "had the intent's tag removed"
STRAY_BEFORE = "was found to be a stray earlier"
REPLACES_ABANDONED = "replaces a node of a teardown that was abandoned"

_WORDS = {
    # These are whole clauses, to follow "because".
    Reason.REPORT_MODE: "the stack is in report mode",
    Reason.PAUSED: "the stack was paused by {}",
    Reason.LIVE: "the intent has not ended",
    Reason.NEEDS_APPROVAL: (
        "it was ended while the stack was not enforcing, and needs `leaksweep approve`"
    ),
    Reason.RESTORED: "its record comes from a restored table, and needs `leaksweep approve`",
    Reason.USED_ELSEWHERE: "it is in use by {}",
    # These follow the id of a resource.
    Reason.NOT_CLAIMED: "was not deleted, since the worker lost its claim on the teardown",
    Reason.NOT_A_MEMBER: "is not a member of the intent",
    Reason.NOT_SHOWN: "is not shown by EC2, so it may be running",
    Reason.UNCHECKED: "could not be checked, since {} could not be read in full",
    Reason.NOT_TAGGED: "does not bear the intent's tag, so leaksweep cannot delete it",
    Reason.UNDATED: "has no birth time yet, so it may not be a member",
    Reason.BORN_BEFORE: "was born at {}, before the intent was opened",
    Reason.BORN_AFTER: "was born at {}, long after the intent ended",
    Reason.OTHER_KIND: "is of a kind that leaksweep does not delete",
    Reason.NOT_ENABLED: "is deleted only if the setting kinds has had {} since the intent opened",
    Reason.NEWER_KIND: "is of a kind that leaksweep only reported when the intent was opened",
    Reason.NOT_OPTED_IN: "is deleted only with --delete {}",
    Reason.UNTOUCHABLE: "{}",
    Reason.KEEP_TAG: f"bears the tag {KEEP_TAG}",
    Reason.OTHER_INTENT: "bears the tag of another intent",
    Reason.CLAIMED_ELSEWHERE: "was reported or adopted by the live intent {}",
    Reason.IN_KEPT_PARENT: "belongs to a kept group, fleet or cluster",
    Reason.TAKES_KEPT: "would take the kept {} with it",
    Reason.CHILD_NOT_SHOWN: "holds {}, which EC2 does not show, so it may be kept",
    Reason.STAYS_WHOLE: "belongs together with {}, which must stay",
    Reason.WHOLE_NOT_SHOWN: "belongs together with {}, which could not be read",
    Reason.PROTECTED: "is not deleted while {} has AWS's deletion protection turned on",
    Reason.ENDED_BY_PARENT: "is terminated only by deleting {}",
    Reason.CHANGED: "it changed, or went, just before the delete",
    Reason.FOREIGN_RESPAWNER: "would be replaced by {}, which is no member",
    Reason.RESPAWNER_REMAINS: "would be replaced by {}, which is not removed yet",
    Reason.REPLACEMENT: (
        "was launched by {} to replace a terminated node, and would be replaced in turn. "
        "Remove the cluster there, and retry if any node stays"
    ),
    Reason.GATE_HELD: "waits until the cluster's instances are shutting down",
    Reason.ALREADY_GOING: "seems to be going already, but that is not confirmed",
    Reason.ATTACHED: "is attached to something",
    Reason.USERS_UNREAD: "has not been checked for other users yet",
    Reason.ENROLLED: "is enrolled by its tag, so it is only ever stopped",
    Reason.RESTARTED: "is spared, since {} was found running and may be wanted",
    Reason.NOT_SEEN_STOPPED: "waits until {} is seen to be stopped still",
    Reason.NO_STOP: "is no longer to be stopped",
    Reason.NOT_ENROLLED: "no longer bears the tag that enrolled it",
    Reason.UNSTOPPABLE: "belongs to {}, which would terminate and replace it if it were stopped",
    Reason.NOT_RUNNING: "is not shown with the state and launch time that were expected",
    Reason.NOT_SAVED: "waits until the disks of {} are kept",
    Reason.NOTHING_TO_SAVE: "has no disk that can be kept now",
    Reason.PROTECTION_UNREAD: "has not been checked for termination protection yet",
    Reason.TERMINATION_PROTECTED: (
        "has termination protection (disableApiTermination), so it is left as it is"
    ),
    Reason.NOT_EXPIRED: "is still to be kept",
    Reason.NOT_IDLE: "could not be found idle again",
}
_STOP_WORDS = {
    Reason.REPORT_MODE: "was not stopped, because the stack is in report mode",
    Reason.PAUSED: "was not stopped, because the stack was paused by {}",
    Reason.NOT_CLAIMED: "was not stopped, since the worker lost its claim on the stop",
    Reason.NOT_TAGGED: "does not bear the intent's tag, so leaksweep cannot stop it",
}


def explain(denied: Denied) -> str:
    return _WORDS[denied.reason].format(denied.about)


def explain_stop(denied: Denied) -> str:
    if denied == Denied(Reason.UNSTOPPABLE):
        return "runs or launches compute, and is of a kind that cannot be stopped"
    return (_WORDS | _STOP_WORDS)[denied.reason].format(denied.about)


def lacks_tag(intent: Intent) -> str:
    return f"does not bear the tag {INTENT_TAG}={intent.id}"
