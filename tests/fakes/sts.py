"""STS: who is calling."""


class Sts:
    def __init__(self, account, role):
        self._account = account
        self._role = role.rpartition("/")[2] if role else "hub"

    def get_caller_identity(self):
        return {
            "Account": self._account,
            "Arn": f"arn:aws:sts::{self._account}:assumed-role/{self._role}/session",
            "UserId": "AROAEXAMPLE:session",
        }
