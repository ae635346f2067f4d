"""Keeps every test, and every process that a test starts, away from real AWS."""

import os

for name in [name for name in os.environ if name.startswith(("AWS_", "LEAKSWEEP_"))]:
    if name != "AWS_CLI":
        del os.environ[name]

os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    # A test that forgets to name its emulator fails here, on loopback.
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
)
