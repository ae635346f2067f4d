"""The guards in the drivers, and in the rules that act on what the drivers report."""

GROUP, PLANS = "cloud/kinds/auto_scaling_group.py", "cloud/kinds/_plans.py"
WARM = "test_warm_instance_that_must_survive_spares_its_group"
RING = "test_ring_is_untouched_if_any_of_its_groups_must_stay"
WAYS = "test_every_way_of_saying_what_to_launch_counts"
CONTROLLER = "test_controller_that_replaces_a_node_is_named_once_and_not_fought"

GUARDS = [
    (
        "an instance that the listing of tags hides",
        "service/observing.py",
        "answered[place].append(record.intent)",
        "pass",
        "test_instance_whose_tags_are_hidden_too_is_found_before_closing",
    ),
    ("a group's warm pool", GROUP, "for each in pool)", "for each in ())", WARM),
    (
        "instances that name their group",
        GROUP,
        "(*_listed(group), *unlisted)",
        "_listed(group)",
        WARM,
    ),
    (
        "an unread warm pool",
        "service/describing.py",
        "if found.unread is not None:",
        "if False:",
        "test_group_whose_pool_cannot_be_read_is_not_deleted_and_holds_up_no_other",
    ),
    (
        "what a plan's template names",
        PLANS,
        " or _look_up(region.recent(_indirect_users), found)",
        "",
        "test_what_the_template_of_an_empty_respawner_names_stays",
    ),
    (
        "the version that a plan launches from",
        PLANS,
        'part.get("Version") or "$Default"',
        '"$Default"',
        "test_only_the_version_that_a_group_launches_from_counts",
    ),
    (
        "launch configurations",
        PLANS,
        'if name := plan.get("LaunchConfigurationName"):',
        "if name := None:",
        WAYS,
    ),
    ("persistent spot requests as users", PLANS, ' or item.get("Type") == "persistent"', "", WAYS),
    (
        "an unread template",
        PLANS,
        "if is_missing(error):",
        "if True:",
        "test_template_that_cannot_be_read_may_name_it",
    ),
    (
        "searches for users share no read",
        "service/deleting.py",
        "searches[len(users)]",
        "searches[0]",
        "test_one_empty_read_of_the_groups_or_templates_proves_nothing",
    ),
    (
        "a search for users is recent",
        "cloud/region.py",
        "_RECENT = 10",
        "_RECENT = 1000",
        "test_group_that_appears_during_a_slow_teardown_is_noticed",
    ),
    (
        "a reservation that another account runs in",
        "cloud/kinds/capacity_reservation.py",
        "and used > 0:",
        "and False:",
        "test_reservation_that_another_account_runs_in_stays",
    ),
    (
        "a stopped instance's reservation",
        "cloud/kinds/capacity_reservation.py",
        "instance.first_with(region, _TARGET, found.id)",
        "None",
        "test_reservation_of_a_surviving_instance_stays_and_pages_nobody",
    ),
    (
        "a security group's interfaces",
        "cloud/kinds/security_group.py",
        "next(_interfaces(region, found.id), None)",
        "None",
        RING,
    ),
    ("a rule of a group that stays", "service/ties.py", "self._deny_the_used() or ", "", RING),
    (
        "a second read of the rules",
        "service/ties.py",
        "named_by |= self._driver.named_by(self._reader, found)",
        "pass",
        "test_one_empty_read_does_not_hide_the_rule_of_a_surviving_group",
    ),
    (
        "hidden managed resources",
        "cloud/region.py",
        "if operation in CAN_HIDE:",
        "if False:",
        "test_hidden_managed_resource_is_reported",
    ),
    (
        "a group's operator",
        "cloud/driver.py",
        'operator.get("Managed", principal)',
        'operator.get("Managed")',
        "test_group_that_has_an_operator_is_reported_with_its_instances_untouched",
    ),
    (
        "a fleet among unknown ones",
        "cloud/kinds/fleet.py",
        "    found += [listed[each] for each in unsure if each in listed]\n",
        "",
        "test_fleet_that_would_replace_a_node_is_found_among_unknown_ones",
    ),
    (
        "an instant fleet with untagged instances",
        "cloud/kinds/fleet.py",
        "needed = _only_parents(region, unsure)",
        "needed = []",
        "test_tagged_fleets_that_ec2_does_not_describe_hide_no_instance",
    ),
    (
        "a controller's replacement",
        "domain/safety.py",
        "    yield is_no_replacement(record.intent, found, seen)\n",
        "",
        CONTROLLER,
    ),
    (
        "a controller between two nodes",
        "domain/controllers.py",
        "return at - intent.empty_since < patience",
        "return False",
        "test_escalation_lasts_while_nodes_come_and_go_and_resolves_once_they_have_gone",
    ),
]
