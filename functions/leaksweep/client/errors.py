"""What the client raises. `exit_code` is the command line's."""


class LeaksweepError(Exception):
    exit_code = 1

    def __init__(self, message: str, code: str = "error", intent_id: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.intent_id = intent_id


class Unreachable(LeaksweepError):
    """leaksweep gave no answer, so a write may or may not have landed."""


class AccessDenied(LeaksweepError):
    """The credentials are missing or expired, or do not allow this."""


class InvalidInput(LeaksweepError, ValueError):
    """The request is malformed. Nothing was written."""

    exit_code = 2


class NotFound(InvalidInput):
    """There is no such cluster."""


class Refused(LeaksweepError):
    """The state forbids it. `code` says how: busy, exists, blocked, wrong_token, ended, ..."""

    exit_code = 3


class TeardownFailed(LeaksweepError):
    """The gate is not open: instances may still run, so do not launch elsewhere.

    `__cause__` is the teardown's error, and `launch_error` what made the launch fail, if anything
    did. `code` is gate_shut, gate_timeout, gate_unknown or relaunch.
    """

    exit_code = 3

    def __init__(
        self,
        message: str,
        code: str = "gate_shut",
        intent_id: str | None = None,
        instances: tuple[str, ...] = (),
    ) -> None:
        super().__init__(message, code, intent_id)
        self.instances = instances
        self.launch_error: BaseException | None = None
