"""The guards of `leaksweep drill`: (name, file, code, its replacement, the test that must fail)."""

GUARDS = [
    (
        "the drill terminates only what it launched",
        "Instance._find",
        'if each.get("ClientToken") in self._tokens',
        "if True",
        "test_drill_never_terminates_another_instance_that_was_given_its_tag",
    ),
    (
        "the drill looks for an instance whose launch got no reply",
        "Instance.remove",
        "if not (self.running or self._unanswered):",
        "if not self.running:",
        "test_drill_removes_an_instance_whose_launch_got_no_reply_and_that_shows_late",
    ),
    (
        "the drill outlives a closed terminal",
        "_ENDING",
        '"SIGHUP", ',
        "",
        "test_drill_cleans_up_on_a_signal_and_a_second_one_does_not_stop_that",
    ),
    (
        "the drill launches nothing unasked",
        "_ask",
        "if not (yes or terminal.will_ask(yes)):",
        "if False:",
        "test_drill_without_a_terminal_says_the_cost_and_launches_nothing_unasked",
    ),
    (
        "the drill wants its alerts published",
        "_published",
        "if waiting is None:",
        "if True:",
        "test_drill_does_not_take_a_raised_warning_for_a_published_one",
    ),
    (
        "the drill wants a subscriber",
        "_report",
        'if unheard and checks["alerted"]["ok"]:',
        "if False:",
        "test_drill_fails_at_alerted_if_nobody_is_subscribed",
    ),
    (
        "the drill credits the worker only with its own termination",
        "_terminated",
        ' and facts.when("deleting")',
        "",
        "test_drill_does_not_credit_the_stack_with_a_termination_by_somebody_else",
    ),
    (
        "the drill credits the sweeper only with its own ending",
        "_ended",
        'if facts.story["ended_by"] == SWEEPER:',
        'if facts.story["ended_by"]:',
        "test_drill_says_so_if_somebody_interferes",
    ),
    (
        "the drill stays out of the breaker's count",
        "Exercise._leak",
        'self.client.up(opened["id"], opened["token"])',
        "pass",
        "test_drill_neither_trips_the_breaker_nor_hides_that_it_is_tripped",
    ),
]
