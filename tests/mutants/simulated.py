"""The guards against faults that the simulation found."""

GUARDS = [
    (
        "a stray that is kept with its group is still a stray",
        "Record.strays",
        '(m.standing == "kept" and m.was_stray and m.tagged)',
        "False",
        "test_stray_that_is_kept_with_its_group_is_not_resolved_until_it_has_gone",
    ),
    (
        "a warning that went out between two distant sweeps",
        "note_publishing",
        "max(warning.at, now - settings.period), True",
        "warning.at, True",
        "test_warning_that_went_out_while_its_account_was_not_swept_still_gets_its_grace",
    ),
    (
        "a claim outlasts empty reads",
        "Record.claimed",
        "if m.state not in FINAL)",
        "if m.state not in GONE)",
        "test_claim_outlasts_reads_that_show_nothing",
    ),
]
