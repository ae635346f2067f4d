"""The guards that keep `explain` and `status` true while they read copies."""

GUARDS = [
    (
        "explain: a member that is only in a note is found",
        "MemberIndex.finder",
        "return {*noted.get(key, ()), ",
        "return {",
        "test_member_is_found_at_once_and_after_the_worker_has_indexed_it",
    ),
    (
        "explain: another table's index is not trusted",
        "_index_is_complete",
        "state.complete and state.era == era",
        "state.complete",
        "test_restored_table_is_scanned_until_it_is_indexed_anew",
    ),
    (
        "explain: an unfinished index is not trusted",
        "_index_is_complete",
        "state.complete and state.era == era",
        "state.era == era",
        "test_backfill_goes_on_over_several_messages_and_is_not_trusted_before_its_end",
    ),
    (
        "explain: one worker indexes at a time",
        "Turn._claim",
        "self._now() >= state.busy_until",
        "True",
        "test_slow_worker_is_not_overtaken_by_another",
    ),
    (
        "status: a row counts only with its summary's mark",
        "Rows.current",
        " and it.mark == summaries[i].mark",
        "",
        "test_changed_intent_is_read_from_its_record",
    ),
    (
        "status: a row does not count once something is due",
        "is_quiet",
        " and not summary.due(now)",
        "",
        "test_lease_that_lapses_shows_before_any_sweep",
    ),
    (
        "status: a row hides no bad record",
        "_copied",
        " and it.id not in bad",
        "",
        "test_bad_record_is_named",
    ),
    (
        "status: a fault in a row fails no write",
        "next_mark",
        "    except Exception:",
        "    except KeyError:",
        "test_fault_in_a_row_holds_up_no_heartbeat_or_teardown",
    ),
]
