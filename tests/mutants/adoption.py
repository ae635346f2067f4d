"""The guards of `adopt --with-group`: (name, file, code, replacement, the test that must fail)."""

MANAGED = "test_group_that_a_service_manages_is_refused"
KEPT = "test_group_that_a_keep_tag_would_spare_is_refused"
STOPPED = "test_no_command_accepts_a_stop_for_the_nodes_of_a_group"
NOT_ADDED = "test_group_is_not_added_to_an_intent_that_is_to_be_stopped"
HIDDEN = "test_no_plan_is_made_while_aws_hides_a_part_of_it"
UNPLANNED = "test_instance_that_joins_while_the_plan_is_on_the_screen_is_not_taken"
UNTAGGED = "test_group_that_could_not_be_tagged_is_warned_of_until_a_repeat_mends_it"
CLAIMED = "test_group_that_another_intent_adopted_and_has_not_tagged_yet_is_refused"
SPARED = "test_repeat_takes_a_spared_instance_only_if_it_is_named"
WARM = "test_warm_pool_is_in_the_plan_and_goes_with_its_group"
FLEETS = "test_fleets_instance_is_in_the_plan_if_either_names_the_other"

_GUARDS = [
    (
        "only on request",
        "_look",
        " if with_group else Takings(named)",
        "",
        "test_without_the_flag_the_group_stays_and_the_plan_points_to_the_flag",
    ),
    ("a managed group", "manager_of", "    if found.untouchable:", "    if False:", MANAGED),
    ("a controller's nodes", "manager_of", "named_in(found.tags)", "{}", MANAGED),
    ("Elastic Beanstalk", "manager_of", "if _BEANSTALK_TAG in found.tags", "if False", MANAGED),
    ("a kept group", "refuse_unsafe", "[each.id] if each.keep else", "[] if each.keep else", KEPT),
    ("a kept volume", "refuse_unsafe", "{each.id, *each.takes}", "{each.id}", KEPT),
    (
        "a second group",
        "refuse_unsafe",
        "if takings.outside:",
        "if False:",
        "test_second_group_that_no_named_instance_is_in_is_refused",
    ),
    (
        "the fleets of an Auto Scaling group",
        "groups_of",
        "[each for each in active if each.respawns] or fleets",
        "fleets",
        "test_fleet_through_which_a_group_launched_is_left_alone",
    ),
    (
        "a one-time spot request",
        "groups_of",
        "[each for each in active if each.kind is not SPOT_REQUEST]",
        "active",
        "test_one_time_spot_request_is_not_taken",
    ),
    (
        "too many resources",
        "refuse_unsafe",
        "len(takings.everything) > MAX_NODES",
        "False",
        "test_group_that_is_too_large_is_refused",
    ),
    ("a stop at expiry", "refuse_stops", 'intent.lifetime.on_expiry == "stop" or ', "", NOT_ADDED),
    (
        "an earlier intent's watch for idleness",
        "refuse_stops",
        " or intent.idle:",
        ":",
        "test_group_is_not_added_to_an_intent_that_is_watched_for_idleness",
    ),
    ("a stop for idleness", "_choose_end", " or wanted.idle:", ":", STOPPED),
    ("an earlier intent's stop", "widen", "    refuse_stops(intent, takings)\n", "", NOT_ADDED),
    (
        "another intent's tag",
        "_check",
        "_refuse_taken(services, takings.everything,",
        "_refuse_taken(services, takings.named,",
        "test_group_with_any_part_of_another_intent_is_refused",
    ),
    (
        "another intent's claim",
        "_check",
        "takings.groups:\n        _refuse_cl",
        "False:\n        _refuse_cl",
        CLAIMED,
    ),
    (
        "a claim on a name with spaces",
        "Intents._stage_claims",
        "map(quote, claimed)",
        "claimed",
        CLAIMED,
    ),
    ("the plan binds", "adopt", "    if planned is not None:\n", "    if False:\n", UNPLANNED),
    ("the plan is sent", "adopt", "request(plan=plan, **given)", "request(**given)", UNPLANNED),
    (
        "unread instances",
        "_parents",
        "if each.unread is not None:",
        "if False:",
        "test_no_plan_is_made_from_a_failed_read",
    ),
    ("a hidden group", "_parents", "kind_of(each) is GROUP and", "False and", HIDDEN),
    ("a hidden instance", "_siblings", "if each in real and", "if False and", HIDDEN),
    ("the warm pool", "Groups.describe_whole", "whole=True", "whole=False", WARM),
    ("a fleet's list", "Fleets.fleets", "fleet, whole)", "fleet, False)", FLEETS),
    ("a spot fleet's list", "SpotFleets.fleets", "fleet, whole)", "fleet, False)", FLEETS),
    ("instances that name a fleet", "FleetDriver.describe_whole", "naming[each.id]", "()", FLEETS),
    (
        "instances are tagged first",
        "tag",
        "if errors := _in_ec2(clients, instances, pairs):",
        "if (errors := _in_ec2(clients, instances, pairs)) and False:",
        "test_group_is_not_tagged_by_a_caller_who_cannot_tag_its_instances",
    ),
    (
        "the tag propagates",
        "_in_auto_scaling",
        '"PropagateAtLaunch": True',
        '"PropagateAtLaunch": False',
        "test_replacement_goes_with_its_group_and_is_tagged_where_aws_can",
    ),
    ("an untagged group", "_warn_of_nodes", "(*nodes, *groups)", "nodes", UNTAGGED),
    ("it is looked at", "expected_digest", " or (m.adopted and not m.tagged)", "", UNTAGGED),
    (
        "a namesake",
        "Member.take_facts",
        " or (self.adopted and self.kind.reusable_ids)",
        "",
        "test_later_group_of_the_same_name_does_not_pass_for_the_adopted_one",
    ),
    (
        "a repeat shares a group",
        "is_repeat",
        "if not ours.isdisjoint((group.id, *group.children)):",
        "if True:",
        "test_another_group_is_not_added_to_a_cluster_that_only_has_its_name",
    ),
    (
        "an ended intent",
        "_record",
        "            actions.require_live(record.intent)\n",
        "",
        "test_group_is_not_added_to_an_intent_that_ends_meanwhile",
    ),
    (
        "an expired intent",
        "widen",
        "intent.overdue_at <= act.now",
        "False",
        "test_group_is_not_added_to_an_expired_intent_until_that_is_extended",
    ),
    (
        "a spared instance",
        "_refuse_spared",
        'member.standing in ("kept", "stray")',
        "False",
        SPARED,
    ),
    ("a removed tag", "_refuse_spared", "(member.tagged and not each.tag)", "False", SPARED),
]

GUARDS = [(f"adopting a group: {name}", *rest) for name, *rest in _GUARDS]
