"""The guards in the code that runs a job under an intent."""

GUARDS = [
    (
        "jobs: a failure is reported as one",
        "Launch._insist",
        "failed=error is not None,\n",
        "failed=False,\n",
        "test_exit_ends_a_cluster_that_nothing_protects",
    ),
    (
        "jobs: only failover gives up a cluster that asked to be stopped",
        "Launch._insist",
        "failover=self._failover and error is not None,",
        "failover=error is not None,",
        "test_exit_parks_a_cluster_that_asked_to_be_stopped",
    ),
    (
        "jobs: a cluster that outlives its job is a warning",
        "Launch._follow",
        "(self._warn if self.spared else self._inform)(text)",
        "self._inform(text)",
        "test_exit_leaves_a_held_cluster_running_and_says_so",
    ),
    (
        "jobs: failover stops at a cluster that the stack keeps",
        "Launch._follow",
        "elif failed and self._failover:",
        "elif False:",
        "test_failover_stops_at_a_cluster_that_is_kept",
    ),
    (
        "jobs: failover stops at a teardown that waits for approval",
        "Launch._wait_at_gate",
        "if must_open or not failure.needs_approval:",
        "if not failure.needs_approval:",
        "test_failover_stops_at_a_cluster_that_is_kept",
    ),
    (
        "jobs: a teardown that failed is more than a warning",
        "Launch._wait_at_gate",
        "if must_open or not failure.needs_approval:",
        "if must_open:",
        "test_recorded_instance_that_ec2_hides_keeps_the_gate_shut",
    ),
    (
        "jobs: a refused `fail` is a shut gate",
        "Api.fail",
        'if refusal.code != "protected":',
        "if True:",
        "test_fail_of_a_held_cluster_is_a_shut_gate",
    ),
    (
        "jobs: tagging that was asked for is never dropped",
        "run_command",
        "if auto_tag:",
        "if False:",
        "test_run_goes_on_where_it_cannot_tag_unless_tagging_was_asked_for",
    ),
]
