import pytest


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """Some of these tests wait for a process or a heartbeat. One more worker uses that time."""
    return (yield) + 1
