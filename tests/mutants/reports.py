"""The guards that keep a report to what is known (P10), and a digest to one (P7)."""

REPORTING, ROWS = "service/reporting.py", "domain/report_rows.py"
CATCHING = "domain/catching.py"

GUARDS = [
    (
        "report: a caller's ending is no leak",
        "domain/catch_events.py",
        "return acted and entry.by == SWEEPER",
        "return acted",
        "test_totals_agree_with_a_bill_that_is_worked_out_from_what_aws_was_asked",
    ),
    (
        "report: what is spared is no part of a leak",
        CATCHING,
        "    if first_look:\n",
        "    if False:\n",
        "test_nodes_that_were_stopped_or_had_gone_cost_nothing",
    ),
    (
        "report: a total counts what it leaves out",
        "domain/report.py",
        '"unpriced": len(rows) - len(priced)',
        '"unpriced": 0',
        "test_unknown_price_is_named_and_counted_and_never_added_as_zero",
    ),
    (
        "report: a meter runs only if its intent confirms it",
        ROWS,
        "catch.unseen or unconfirmed)",
        "catch.unseen)",
        "test_leaks_of_a_rollback_are_found_after_the_next_upgrade",
    ),
    (
        "report: an upgrade starts the journal again",
        "domain/control_changes.py",
        "elif control.journal_at != control.last_sweep:",
        "elif control.journal_from is None:",
        "test_leaks_of_a_rollback_are_found_after_the_next_upgrade",
    ),
    (
        "report: stopped sweeps are named",
        REPORTING,
        "if self.now - last > unswept.patience(self.services.settings):",
        "if not last:",
        "test_report_is_not_clean_where_the_stack_cannot_look",
    ),
    (
        "report: a launcher sees only its account",
        REPORTING,
        "return self.caller.operator or account == self.caller.account",
        "return True",
        "test_launcher_sees_only_its_own_accounts_leaks",
    ),
    (
        "report: what was never seen has no known cost",
        ROWS,
        "known = not (catch.unmetered or catch.unseen or",
        "known = not (catch.unmetered or",
        "test_cluster_in_an_unreadable_region_has_an_unknown_cost_until_it_is_seen",
    ),
    (
        "report: its faults hold up no teardown",
        "service/following.py",
        "except Exception:",
        "except OSError:",
        "test_fault_in_the_bookkeeping_holds_up_no_teardown",
    ),
    (
        "digest: only one of many is stored",
        "service/digest.py",
        "if control.digest_at == before.digest_at:",
        "if True:",
        "test_sweeps_and_workers_that_overlap_send_one_digest",
    ),
    (
        "lingering: a spared cluster stays in sight",
        "domain/lingering.py",
        '"spared" if intent.stop.restarted else None',
        "None",
        "test_spared_machine_is_named_with_its_price_for_as_long_as_it_runs",
    ),
    (
        "report: a stop that never happened is not counted",
        "domain/catch_events.py",
        "if _has_stopped_any(intent, catch) else",
        "if True else",
        "test_stop_that_was_called_off_before_anything_stopped_is_not_counted",
    ),
    (
        "a tag's ttl is cut to max_ttl",
        "domain/enrolment.py",
        "min(wanted, settings.max_ttl)",
        "wanted",
        "test_tag_past_max_ttl_is_cut_to_it_and_says_so",
    ),
]
