"""The guards that keep `explain` and `status` true while they read copies."""

MEMBERS, ROWS = "store/member_index.py", "store/rows.py"

GUARDS = [
    (
        "explain: a member that is only in a note is found",
        MEMBERS,
        "return {*noted.get(key, ()), ",
        "return {",
        "test_member_is_found_at_once_and_after_the_worker_has_indexed_it",
    ),
    (
        "explain: another table's index is not trusted",
        "service/queries.py",
        "state.complete and state.era == era",
        "state.complete",
        "test_restored_table_is_scanned_until_it_is_indexed_anew",
    ),
    (
        "explain: an unfinished index is not trusted",
        "service/queries.py",
        "state.complete and state.era == era",
        "state.era == era",
        "test_backfill_goes_on_over_several_messages_and_is_not_trusted_before_its_end",
    ),
    (
        "explain: one worker indexes at a time",
        "service/indexing.py",
        "self._now() >= state.busy_until",
        "True",
        "test_slow_worker_is_not_overtaken_by_another",
    ),
    (
        "status: a row counts only with its summary's mark",
        ROWS,
        " and mark == summaries[intent_id].mark",
        "",
        "test_changed_intent_is_read_from_its_record",
    ),
    (
        "status: a row does not count once something is due",
        "domain/rows.py",
        " and not summary.due(now)",
        "",
        "test_lease_that_lapses_shows_before_any_sweep",
    ),
    (
        "status: a row hides no bad record",
        "service/overview.py",
        " and it.id not in bad",
        "",
        "test_bad_record_is_named",
    ),
    (
        "status: a fault in a row fails no write",
        ROWS,
        "    except Exception:",
        "    except KeyError:",
        "test_fault_in_a_row_holds_up_no_heartbeat_or_teardown",
    ),
]
