"""The errors that the client raises."""


class LeaksweepError(Exception):
    """The base class of every error that the client raises.

    Attributes:
        code: A short name for the cause, such as "busy", for programs to test.
        intent_id: The id of the intent concerned, if it is known.
        exit_code: The code that the command line exits with for this error.
    """

    exit_code = 1

    def __init__(self, message: str, code: str = "error", intent_id: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.intent_id = intent_id


class Unreachable(LeaksweepError):
    """leaksweep gave no usable answer, so a change may or may not have been made."""


class AccessDenied(LeaksweepError):
    """The AWS credentials are missing or expired, or they do not allow this request."""


class InvalidInput(LeaksweepError, ValueError):
    """An argument is not valid. Nothing was changed."""

    exit_code = 2


class NotFound(InvalidInput):
    """No intent that the caller may read matches this name or id."""


class Incomplete(LeaksweepError):
    """There is no answer, because a region could not be read."""

    exit_code = 4


class Refused(LeaksweepError):
    """The intent's state does not allow this request.

    `code` says why. For example, "busy" means that someone else is launching under this name, and
    "ended" that the intent has already ended. docs/api.md lists every code.
    """

    exit_code = 3


class TeardownFailed(LeaksweepError):
    """The teardown was not confirmed. Instances may still run, so do not launch elsewhere.

    The gate is the check that every known instance is shutting down or terminated. `code` says why
    it did not open:

        gate_shut     Every attempt failed, the stack may not delete, or the cluster is protected.
        gate_timeout  The teardown was still going on when the wait ran out.
        gate_unknown  leaksweep could not be asked about the teardown.
        relaunch      The cluster was up before this launch, so it was not torn down.

    Attributes:
        instances: The ids of the instances that may still run, if they are known.
        needs_approval: Whether nothing is deleted because the stack was paused or in report mode.
        launch_error: The exception that made the launch fail, if there was one.
        __cause__: The error of the teardown itself.
    """

    exit_code = 3

    def __init__(
        self,
        message: str,
        code: str = "gate_shut",
        intent_id: str | None = None,
        instances: tuple[str, ...] = (),
        needs_approval: bool = False,
    ) -> None:
        super().__init__(message, code, intent_id)
        self.instances, self.needs_approval = instances, needs_approval
        self.launch_error: BaseException | None = None
