"""The guards that keep "gone", "closed" and "resolved" to what was looked at (P10)."""

ACCOUNTS, OBSERVING = "domain/accounts.py", "service/observing.py"

GUARDS = [
    (
        "strays of an unwatched region",
        ACCOUNTS,
        "if all(region in read for region in",
        "if all(True for region in",
        "test_nothing_is_resolved_in_a_region_that_is_no_longer_watched",
    ),
    (
        "unreadable and unwatched region",
        ACCOUNTS,
        "if place.region in listed:",
        "if True:",
        "test_nothing_is_resolved_in_a_region_that_is_no_longer_watched",
    ),
    (
        "bad records that share an incident",
        ACCOUNTS,
        "elif read_all:",
        "else:",
        "test_bad_records_are_resolved_only_once_they_have_been_read_again",
    ),
    (
        "an unwatched region with a member counts",
        OBSERVING,
        ", *(member.region for member in members)}",
        "}",
        "test_denied_region_still_counts_if_a_member_was_seen_there",
    ),
    (
        "some region must be read",
        OBSERVING,
        " or counting.isdisjoint(record.scope)",
        "",
        "test_gate_stays_shut_if_none_of_the_intents_regions_can_be_read",
    ),
    (
        "a reported instance may be in an unwatched region",
        OBSERVING,
        "(anywhere or ",
        "(",
        "test_reported_instance_that_may_be_in_an_unwatched_region_is_never_called_gone",
    ),
    (
        "another kind in an unwatched region",
        OBSERVING,
        "member.region not in listed_regions",
        "False",
        "test_resource_that_is_only_listed_does_not_go_with_its_region",
    ),
    (
        "survey before the teardown",
        "service/teardown.py",
        "        self._survey()\n",
        "",
        "test_untagged_part_is_named_at_closing_and_not_deleted",
    ),
    (
        "an uncovered instance that is tagged later",
        "domain/members.py",
        "    uncovered.forget_covered(record, seen)\n",
        "",
        "test_uncovered_instance_that_gets_a_tag_is_no_longer_named",
    ),
]
