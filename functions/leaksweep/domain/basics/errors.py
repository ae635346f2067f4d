"""What the service can answer instead of doing as asked."""


class Problem(Exception):
    """An error with a stable code and a message for a person."""

    code = "error"


class BadInput(Problem, ValueError):
    """The request is malformed. Nothing was written."""

    code = "bad_input"


class TooLarge(BadInput):
    code = "too_large"


class NotFound(Problem):
    code = "not_found"


class Forbidden(Problem):
    code = "forbidden"


class Unavailable(Problem):
    """Something that we depend on failed. The request may be sent again."""

    code = "unavailable"


class BadRecord(Problem):
    """A stored item is corrupt, or was written by a newer release."""

    code = "bad_record"


class Refused(Problem):
    """The request is well formed, but the state of the intent forbids it."""

    def __init__(self, code: str, message: str, intent_id: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.intent_id = intent_id
