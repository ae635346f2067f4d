"""The guards of the rule for endings, and of protection that follows the machine."""

RULE = "test_rule_for_endings"
RESTORED = "test_no_other_request_lets_a_restore_undo_a_hold"
CARRIED = "test_adoption_carries_over_a_hold_or_an_extension"
MANAGED = "test_scan_does_not_offer_a_controllers_nodes_and_adopt_refuses_them"
RELAUNCHED = "test_relaunch_takes_what_protects_more_and_says_how_things_stand"
NOTICES = "test_parked_cluster_gets_its_notices_before_it_ends"
JOINED = "test_job_never_ends_a_cluster_that_it_joined_or_that_another_is_relaunching"
LOOKED = "test_exit_counts_what_happened_since_the_last_sweep"
UNSEEN = "test_instance_that_ec2_shows_only_after_the_exit_is_never_terminated"
ENDINGS = "domain/endings.py"
LIFETIMES = "domain/lifetimes.py"
PARKING = "domain/parking.py"
INTENT = "domain/intent.py"
ADOPT = "service/adopt.py"

_GUARDS = [
    (
        "a stop is remembered",
        PARKING,
        "intent.had_stop or True in stopped",
        "True in stopped",
        RULE,
    ),
    (
        "the sweeper's failed look",
        "domain/decision.py",
        "if intent.idle and seen.gate_errors:",
        "if False:",
        LOOKED,
    ),
    (
        "a hold follows a lost tag",
        "service/enrolling.py",
        "in adopters or (",
        "in (",
        "test_hold_follows_an_adopted_machine_that_loses_its_tag_and_is_enrolled_again",
    ),
    (
        "a controller's nodes are not stopped",
        "service/launch.py",
        "if lifetimes.adds_a_stop(record.intent, wanted) and",
        "if False and",
        "test_lifetime_refuses_a_stop_for_a_controllers_nodes",
    ),
    (
        "an instance that does not show yet",
        ENDINGS,
        "(enforcing and _may_be",
        "(False and _may_be",
        UNSEEN,
    ),
    (
        "a second look for it",
        "domain/stop_attempts.py",
        "seen.at >= stop.due_at",
        "seen.at",
        UNSEEN,
    ),
    (
        "one that shows later still",
        "domain/lifecycle.py",
        "(SWEEPER, WORKER)",
        "(SWEEPER,)",
        UNSEEN,
    ),
    ("a hold", ENDINGS, "return intent.is_held(now) or", "return", RULE),
    ("an extension", ENDINGS, " or now < intent.extended_until", "", RULE),
    ("a lifetime", ENDINGS, " or outlives_job", "", RULE),
    (
        "a lifetime outlasts its launcher",
        LIFETIMES,
        "        intent.count_as_up(act.now)\n",
        "",
        RULE,
    ),
    (
        "a stop at expiry",
        ENDINGS,
        '"parked" if intent.keeps_disks and',
        '"parked" if False and',
        RULE,
    ),
    ("a stop by itself", INTENT, " or by_itself", "", RULE),
    ("fail after a stop", ENDINGS, "if intent.was_stopped else", "if False else", RULE),
    (
        "fail after a stop that does not show",
        INTENT,
        " or self.had_stop",
        "",
        "test_launch_that_slept_through_a_stop_cannot_fail_over_even_before_that_shows",
    ),
    (
        "an earlier stop for idleness",
        PARKING,
        "intent.was_idle |= stop.tried and",
        "intent.was_idle |= False and",
        "test_job_whose_cluster_was_once_stopped_for_idleness_parks_it",
    ),
    ("a relaunch", ENDINGS, " or relaunching", "", JOINED),
    (
        "a cluster that was only joined",
        ENDINGS,
        " and report.token == intent.opener and over",
        " and over",
        JOINED,
    ),
    (
        "a fresh look",
        "service/launch.py",
        "sightings.take_in(record, seen, act.now, act.settings)",
        "pass",
        LOOKED,
    ),
    ("a failed look", ENDINGS, "if seen is None or not seen.answers_gate:", "if False:", LOOKED),
    (
        "a late heartbeat",
        "domain/lifecycle.py",
        "if intent.exited and token",
        "if False and token",
        "test_heartbeat_that_was_on_its_way_does_not_unpark",
    ),
    (
        "report mode",
        ENDINGS,
        " and safety.is_enforcing(control, act.settings) is safety.ALLOWED:",
        ":",
        "test_report_mode_parks_nothing_and_says_what_it_would_have_done",
    ),
    (
        "an exit after a restore",
        ENDINGS,
        "if intent.predates(control.restored_at):",
        "if False:",
        RESTORED,
    ),
    (
        "up does not vouch",
        INTENT,
        "max(self.opened_at, self.vouched_at,",
        "max(self.opened_at, self.vouched_at, self.up_at or 0,",
        RESTORED,
    ),
    (
        "only a deadline vouches",
        LIFETIMES,
        "        intent.vouched_at = act.now\n    intent.requests",
        "    intent.vouched_at = act.now\n    intent.requests",
        RESTORED,
    ),
    (
        "a heartbeat does not vouch",
        "domain/lifecycle.py",
        '    _heard(record, act, "renewed")',
        '    intent.vouched_at = act.now\n    _heard(record, act, "renewed")',
        "test_heartbeats_do_not_let_a_restore_undo_a_stop_for_idleness",
    ),
    ("adoption carries a hold", LIFETIMES, "if earlier.is_held(now) and", "if False and", CARRIED),
    (
        "adoption carries an extension",
        LIFETIMES,
        "max(intent.extended_until, earlier.extended_until)",
        "intent.extended_until",
        CARRIED,
    ),
    (
        "adoption closes the enrolment first",
        ADOPT,
        "stored if dry_run else",
        "stored if True else",
        "test_hold_that_comes_before_the_adoptions_tag_reaches_the_new_intent",
    ),
    (
        "adoption parks",
        ADOPT,
        "if request.ttl is not None and request.on_expiry is None:",
        "if False:",
        "test_adoption_with_a_ttl_parks_by_default",
    ),
    (
        "a repeated adoption",
        ADOPT,
        "lifetimes.add_protection(record, act, _asked_again(record.intent, request))",
        "pass",
        "test_repeated_adoption_applies_what_protects_more",
    ),
    (
        "a controller's nodes are not adopted",
        ADOPT,
        "    adoption.refuse_unsafe(takings)",
        "    if with_group:\n        adoption.refuse_unsafe(takings)",
        MANAGED,
    ),
    ("nor offered", "scan/rows.py", " and not cluster.managed", "", MANAGED),
    (
        "a relaunch adds protection",
        "service/launch.py",
        "if record.intent.lock == intent.opener:",
        "if False:",
        RELAUNCHED,
    ),
    (
        "a relaunch keeps a stop",
        LIFETIMES,
        'wanted.on_expiry if wanted.on_expiry == "stop" else None',
        "wanted.on_expiry",
        RELAUNCHED,
    ),
    (
        "a relaunch keeps a ttl",
        LIFETIMES,
        "elif now + ttl > (intent.expires_at or 0):",
        "else:",
        RELAUNCHED,
    ),
    (
        "a relaunch keeps the heartbeats",
        LIFETIMES,
        'elif intent.lifetime == "heartbeat" and not intent.exited:',
        "elif False:",
        "test_relaunchs_ttl_does_not_cut_short_a_job_that_still_runs",
    ),
    (
        "a group is not stopped",
        LIFETIMES,
        "refuse_stops(intent.name, (each for",
        "refuse_stops(intent.name, () and (each for",
        "test_no_command_accepts_a_stop_for_the_nodes_of_a_group",
    ),
    (
        "a late start",
        PARKING,
        "_notice_late_start(record, seen, now, settings)",
        "pass",
        "test_machine_that_is_started_around_its_deadline_gets_its_ttl_again",
    ),
    (
        "a working day",
        PARKING,
        "min(deadlines.AFTER_RESTART, settings.max_ttl)",
        "settings.lease",
        "test_machine_without_a_ttl_gets_a_working_day_when_it_is_started",
    ),
    (
        "stopped machines and the breaker",
        "domain/decision.py",
        " or (stops and intent.at_rest)",
        "",
        "test_stopped_machines_neither_trip_the_breaker_nor_wait_for_it",
    ),
    (
        "late notices",
        "domain/decision.py",
        "parking.wait_for_notices(record, guards.control, now, settings)",
        "pass",
        NOTICES,
    ),
    (
        "notices during a pause",
        PARKING,
        "if intent.noticed_at < control.switched_at:",
        "if False:",
        NOTICES,
    ),
    (
        "compute that is only reported",
        "domain/stillness.py",
        " or (kind in _ALSO_WORK and state not in DOWN)",
        "",
        "test_quiet_head_of_other_compute_is_not_idle",
    ),
    (
        "compute that cannot be listed",
        "domain/stillness.py",
        "if place.source in hiding]",
        "if place.source == EC2]",
        "test_service_that_cannot_be_listed_may_hide_other_compute",
    ),
    (
        "a stop that was called off",
        "service/stopping.py",
        "intent.stop.tried = False",
        "pass",
        "test_stop_that_was_called_off_in_time_leaves_a_later_leak_to_be_torn_down",
    ),
    (
        "a closed enrolment",
        "service/queries.py",
        "_successor(services, record) if record.intent.enrolment else record",
        "record",
        "test_instances_id_finds_the_intent_that_took_over_from_its_enrolment",
    ),
]

GUARDS = [(f"endings: {name}", *rest) for name, *rest in _GUARDS]
