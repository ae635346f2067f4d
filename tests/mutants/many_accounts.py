"""The guards that keep member accounts apart, though they share clients and invocations (P8)."""

GUARDS = [
    (
        "a sweep on request is complete only if each invocation was",
        "_add",
        "report[name] &= value",
        "pass",
        "test_accounts_whose_invocation_fails_are_named_and_the_sweep_is_incomplete",
    ),
    (
        "a role's keys last only for its call",
        "AsRole.__getattr__",
        "_signing.reset(scope)",
        "pass",
        "test_shared_client_signs_nothing_outside_a_roles_call",
    ),
    (
        "late accounts are swept apart",
        "groups",
        "(late, _size(late))",
        "(late, _size(members))",
        "test_account_that_crashes_its_invocation_ends_up_alone",
    ),
    (
        "the longest wait is swept first",
        "groups",
        "in sorted(members, key=lambda each: state[each].swept_at)",
        "in members",
        "test_accounts_that_waited_longest_share_the_first_invocation",
    ),
    (
        "a sweep in the future answers no request",
        "_run",
        " <= began",
        "",
        "test_sweep_that_is_dated_in_the_future_answers_no_request",
    ),
]
