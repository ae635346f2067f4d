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
