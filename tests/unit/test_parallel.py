"""The one thread pool, which the sweeper, the worker and `scan` share."""

import threading

import pytest

from leaksweep.cloud.calls import OutOfTime
from leaksweep.cloud.parallel import in_threads
from tests.fakes import Crash


def failing(error):
    def job():
        raise error

    return job


def test_jobs_run_side_by_side():
    meeting = threading.Barrier(3, timeout=30)
    assert sorted(in_threads([meeting.wait] * 3, 3, 60)) == [0, 1, 2]


def test_results_and_errors_keep_the_order_of_their_jobs():
    error = IndexError("mine")
    assert in_threads([lambda: 1, failing(error), lambda: 3], 1, None) == [1, error, 3]


def test_job_that_hangs_is_given_up_and_those_behind_it_never_start():
    release, started, before = threading.Event(), [], set(threading.enumerate())
    results = in_threads([release.wait, lambda: started.append(True)], 1, 0)
    threads = set(threading.enumerate()) - before
    release.set()
    for thread in threads:
        thread.join()

    assert [type(result) for result in results] == [OutOfTime, OutOfTime]
    assert started == []
    assert all(thread.daemon for thread in threads)


def test_jobs_that_were_given_up_cannot_use_up_lambdas_threads():
    release, before = threading.Event(), set(threading.enumerate())
    for _ in range(30):
        in_threads([release.wait] * 40, 40, 0.05)
    left_behind = set(threading.enumerate()) - before
    later = in_threads([lambda: 1, lambda: 2], 2, 60)
    release.set()
    for thread in left_behind:
        thread.join()

    assert (len(left_behind) < 700, later) == (True, [1, 2])


def test_what_is_no_ordinary_error_reaches_the_caller():
    with pytest.raises(Crash):
        in_threads([lambda: 1, failing(Crash())], 2, None)
