"""Credentials that last as long as the job: a role that is assumed again before they expire."""

import json
import os
from http.client import HTTPException
from typing import Any
from urllib.request import Request, urlopen

from botocore import UNSIGNED, credentials
from botocore.config import Config
from botocore.exceptions import CredentialRetrievalError

from leaksweep.client.errors import AccessDenied

_URL, _TOKEN = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
_METHOD = "GitHub OIDC"
# A refresh holds up a heartbeat, so it must give up well within a lease.
_TIMEOUT = 10
_BRISK = Config(
    signature_version=UNSIGNED,
    connect_timeout=3,
    read_timeout=_TIMEOUT,
    retries={"total_max_attempts": 2},
)


def assume(session: Any, arn: str) -> None:
    """Make the role the botocore session's only source of credentials."""
    if not (os.environ.get(_URL) and os.environ.get(_TOKEN)):
        raise AccessDenied(
            "role needs the job's OIDC token: give the job the permission `id-token: write`",
            "credentials",
        )
    session.register_component("credential_provider", _Resolver(session, arn))


class _Resolver:
    def __init__(self, session: Any, arn: str) -> None:
        self._session, self._arn = session, arn

    def load_credentials(self) -> Any:
        fetcher = credentials.AssumeRoleWithWebIdentityCredentialFetcher(
            client_creator=lambda service, **_: self._session.create_client(service, config=_BRISK),
            web_identity_token_loader=self._identity,
            role_arn=self._arn,
            extra_args={"RoleSessionName": f"leaksweep-{os.environ.get('GITHUB_RUN_ID', 'job')}"},
        )
        return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, _METHOD)

    def _identity(self) -> str:
        """Ask GitHub for a new OIDC token, since each lasts only a few minutes."""
        audience = "sts.amazonaws.com" + (".cn" if self._arn.startswith("arn:aws-cn:") else "")
        url = os.environ[_URL]
        request = Request(f"{url}{'&' if '?' in url else '?'}audience={audience}")
        request.add_unredirected_header("Authorization", f"Bearer {os.environ[_TOKEN]}")
        try:
            with urlopen(request, timeout=_TIMEOUT) as answer:
                return str(json.load(answer)["value"])
        except (OSError, HTTPException, ValueError, KeyError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise CredentialRetrievalError(provider=_METHOD, error_msg=cause) from error
