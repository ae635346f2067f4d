"""The guards of automatic tagging: (name, file, code, its replacement, the test that must fail)."""

FILES = ("test_attach.py", "test_auto_tag.py", "test_tag_refusals.py")

GUARDS = [
    (
        "tagging: a daemon is no part of the run",
        "tagger/run.py",
        "if running and in_job:",
        "if running:",
        "test_daemon_tags_nothing_and_is_named",
    ),
    (
        "tagging: the hook stops with the run",
        "tagger/run.py",
        "if running and in_job:",
        "if in_job:",
        "test_process_that_outlives_the_run_tags_nothing",
    ),
    (
        "tagging: the hook stops with a run that is killed",
        "tagger/run.py",
        "BlockingIOError)\n        return False",
        "BlockingIOError)\n        return True",
        "test_process_that_outlives_the_run_tags_nothing",
    ),
    (
        "tagging: an inner run leaves out the outer run's hook",
        "integrations/command.py",
        " if name != hook.VARIABLE}",
        "}",
        "test_inner_run_never_gets_the_outer_runs_tag",
    ),
    (
        "tagging: the run leaves an attached client alone",
        "tagger/clients.py",
        "if hasattr(params, _ATTEMPT):",
        "if False:",
        "test_programs_own_intents_come_before_the_run",
    ),
    (
        "tagging: another intent's tag stays",
        "tagger/calls.py",
        "if from_handlers - {claim.intent.id} or (",
        "if (",
        "test_tag_that_the_programs_own_handler_gives_for_another_intent_stays",
    ),
    (
        "tagging: a forked child stops with the block",
        "client/lifeline.py",
        "return not selector.select(0)",
        "return True",
        "test_forked_child_tags_only_while_the_block_runs_and_waits_for_it",
    ),
    (
        "tagging: a forked daemon is no part of the block",
        "client/attach.py",
        "if not block.lifeline.in_job():",
        "if False:",
        "test_forked_child_tags_only_while_the_block_runs_and_waits_for_it",
    ),
    (
        "tagging: a template's tag for another intent stays",
        "tagger/calls.py",
        "    if others and not (",
        "    if False and not (",
        "test_what_a_template_gives_to_another_intent_stays_that_intents",
    ),
    (
        "tagging: a namesake that exists already is not taken",
        "tagger/calls.py",
        "    if call.creation.finder:",
        "    if False:",
        "test_target_group_that_exists_already_is_not_tagged",
    ),
    (
        "tagging: kinds are opt-in",
        "tagger/calls.py",
        "if call.creation.group not in claim.groups:",
        "if not claim.groups:",
        "test_kinds_beyond_ec2_are_tagged_only_when_asked",
    ),
    (
        "tagging: a call that may have worked is not sent again",
        "tagger/refusals.py",
        ">= 500:",
        ">= 600:",
        "test_other_failure_is_never_tried_again_with_fewer_tags",
    ),
    (
        "tagging: an instance keeps the program's own tag",
        "tagger/calls.py",
        "types[1:] if _tagged_by_hand(call) else types",
        "types",
        "test_instance_never_loses_a_tag_that_the_program_gave_it",
    ),
]
