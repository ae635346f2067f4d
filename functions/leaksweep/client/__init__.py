"""The Python client that launchers import. Its only dependency is botocore."""
