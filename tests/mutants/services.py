"""The guards of the kinds beyond instances."""

INTENT, SAFETY, KINDS = "domain/intent.py", "domain/safety.py", "cloud/kinds/"
STAYS = "test_it_stays_for_a_survivor_and_is_reported"
SETTING = "test_nothing_new_is_deleted_and_all_of_it_is_reported"

GUARDS = [
    (
        "kinds at the opening",
        INTENT,
        "group in self.opening_kinds if",
        "group in settings.kinds if",
        SETTING,
    ),
    ("kinds now", INTENT, " if group in settings.kinds]", "]", SETTING),
    (
        "a namesake before a delete by name",
        "service/deleting.py",
        "                verdict = _unless_changed(driver, reader, verdict)\n",
        "",
        "test_namesake_that_appears_just_before_the_delete_is_not_hit_by_it",
    ),
    (
        "a foreign part",
        SAFETY,
        "foreign or each in spared",
        "each in spared",
        "test_eks_cluster_stays_whole",
    ),
    (
        "a part's kept node",
        SAFETY,
        "foreign or each in spared or",
        "foreign or",
        "test_delete_is_denied_and_nothing_changes",
    ),
    (
        "HyperPod's cluster",
        SAFETY,
        "if other.needed_by:",
        "if False:",
        "test_untagged_hyperpod_cluster_keeps_its_eks_cluster",
    ),
    (
        "HyperPod unread",
        SAFETY,
        "if other and other.needed_by is None:",
        "if False:",
        "test_cluster_waits_while_hyperpod_cannot_be_read",
    ),
    (
        "an EKS cluster's dependants",
        SAFETY,
        "if c.name in names and",
        "if False and",
        "test_dependant_stays_with_a_kept_cluster",
    ),
    (
        "the dependants of an unread EKS cluster",
        SAFETY,
        "if eks in seen.errors and",
        "if False and",
        "test_dependant_waits_while_its_cluster_cannot_be_read",
    ),
    (
        "what a group spares after it is taken out",
        "service/observing.py",
        "intent.opening_kinds",
        "intent.kinds(settings)",
        "test_taking_eks_out_of_the_setting_spares_the_dependants_too",
    ),
    (
        "a protected cluster's node groups",
        SAFETY,
        "(found.id, *_together(record, found, seen))",
        "(found.id,)",
        "test_protected_eks_cluster_keeps_its_node_groups",
    ),
    (
        "an EMR cluster's kept node",
        KINDS + "emr_cluster.py",
        "children=tuple(node.id for node in nodes), ",
        "",
        "test_emr_cluster_with_a_kept_node_stays",
    ),
    (
        "an EKS cluster's kept node",
        KINDS + "eks_cluster.py",
        "if node.keep or (",
        "if (",
        "test_eks_cluster_stays_whole",
    ),
    ("the main route table", KINDS + "_network.py", "needs.get(None, True)", "False", STAYS),
    (
        "private DNS",
        KINDS + "vpc_endpoint.py",
        'item.get("PrivateDnsEnabled") and',
        "False and",
        STAYS,
    ),
    ("a target's address", KINDS + "_balancing.py", "    if found:\n", "    if False:\n", STAYS),
    (
        "a balancer behind a balancer",
        KINDS + "load_balancer.py",
        "return self.user(region, other)",
        "return None",
        STAYS,
    ),
    ("a stopped instance's host", KINDS + "host.py", "if found.id in each.uses", "if False", STAYS),
    (
        "a host's other accounts",
        KINDS + "host.py",
        'item.get("Instances", ())',
        "()",
        "test_host_that_another_account_uses_or_that_is_reserved_stays",
    ),
    *(
        (
            f"a failure inside the reply about a {name}",
            f"{KINDS}{name}.py",
            'reply.get("Unsuccessful", ())',
            "()",
            "test_failure_inside_a_successful_reply_is_a_failure",
        )
        for name in ("host", "vpc_endpoint")
    ),
    (
        "a denial for what has gone",
        "domain/attempts.py",
        " and not _is_missing(member, evidence.seen):",
        ":",
        "test_denial_for_what_has_just_gone_is_no_failure",
    ),
    (
        "the Tagging API only suggests",
        "service/collecting.py",
        "            del seen.listed[arn]\n",
        "            seen.missing.discard(arn)\n",
        "test_what_only_the_tagging_api_remembers_is_not_reported",
    ),
    (
        "another service holds no gate",
        "domain/observations.py",
        " if place.source == EC2}",
        "}",
        "test_denied_service_never_blocks_a_plain_clusters_name",
    ),
    (
        "a name stays one argument",
        "domain/wording/commands.py",
        "shlex.quote(member.name)",
        "member.name",
        "test_name_stays_one_argument_in_a_command",
    ),
]
