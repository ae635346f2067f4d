"""Credentials that expire, change or are missing."""

import json
import signal
from datetime import UTC, datetime, timedelta

from tests.support.local import eventually

ROLE = "arn:aws:iam::123456789012:role/launcher"
NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


def test_role_is_assumed_again_with_a_new_identity_while_the_job_runs(stack, client, job, oidc):
    long = job(oidc.env | NO_KEYS, role=ROLE, lease="8s").started()
    nodes, before = stack.launch(long.intent), len(oidc.used)
    client.status(long.intent, refresh=True)
    eventually(lambda: client.status(long.intent)["state"] == "up")  # Only a heartbeat does that.
    assert len(oidc.used) > before and client.status(long.intent)["owner"] == ROLE
    assert (long.post().commands, stack.states(nodes)) == ([], ["terminated"])
    assert len(set(oidc.used)) == len(oidc.used)


def test_role_without_a_working_oidc_token_fails_and_is_no_outage(job, oidc):
    step = job(role=ROLE).main()
    assert step.code == 1 and "id-token: write" in step.errors
    step = job(oidc.env | {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "stale-secret"}, role=ROLE).main()
    assert step.code == 1 and "GitHub OIDC: HTTPError: HTTP Error 401" in step.errors
    assert "stale-secret" not in step.log


def test_post_step_tries_the_jobs_newer_credentials_if_the_first_have_expired(stack, job, tmp_path):
    keys, config = tmp_path / "keys.json", tmp_path / "config"
    soon = (datetime.now(UTC) + timedelta(minutes=5)).isoformat()  # So each request asks again.
    key = stack.exports["AWS_ACCESS_KEY_ID"]
    keys.write_text(
        json.dumps({"Version": 1, "AccessKeyId": key, "SecretAccessKey": "x", "Expiration": soon})
    )
    config.write_text(f"[default]\ncredential_process = cat {keys}\n")
    expiring = job(NO_KEYS | {"AWS_CONFIG_FILE": str(config)}).started()
    nodes = stack.launch(expiring.intent)
    keys.unlink()
    expiring.env |= {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": "newer"}
    step = expiring.post()
    assert step.code == 0 and "Trying the post step's own credentials" in step.warnings
    assert stack.states(nodes) == ["terminated"]


def test_post_step_ends_nothing_with_another_accounts_credentials(stack, client, job):
    moved = job({"AWS_SESSION_TOKEN": "temporary"})
    assert "these AWS credentials are temporary" in moved.main().log
    eventually(lambda: not moved.signal(signal.SIGKILL))
    other = "arn:aws:iam::222222222222:role/deploy"
    keys = stack.aws("sts").assume_role(RoleArn=other, RoleSessionName="job")["Credentials"]
    moved.env["AWS_ACCESS_KEY_ID"] = keys["AccessKeyId"]
    step = moved.post()
    assert step.code == 1 and "could not be confirmed" in step.errors
    assert client.status(moved.intent)["ended_at"] is None
