"""The guards against faults that the simulation found."""

GUARDS = [
    (
        "a stray that is kept with its group is still a stray",
        "domain/intent.py",
        '(m.standing == "kept" and m.was_stray and m.tagged)',
        "False",
        "test_stray_that_is_kept_with_its_group_is_not_resolved_until_it_has_gone",
    ),
]
