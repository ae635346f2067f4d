"""A stop or a delete that hangs until its function is frozen, and is then tried again."""

from contextlib import suppress
from contextvars import copy_context
from types import SimpleNamespace

from botocore.exceptions import BotoCoreError, ClientError
from botocore.hooks import HierarchicalEmitter

from leaksweep.cloud import sending
from leaksweep.cloud.calls import OutOfTime
from tests.fakes import Crash

HANGING = ("stop_instances", "terminate_instances")


def hang(stack, call):
    """The function dies without an answer, and a later invocation thaws the call's thread."""
    clock = stack.clock
    stack.journal.note("calls that hung", f"hangs in {call.operation}")
    thread = copy_context()
    clock.sleep(max(0, clock.current.deadline - clock.now()))
    later = stack.rng.uniform(0, 4) * stack.settings.period
    clock.spawn("thawed thread", _try_again, stack, call, thread, after=later)
    raise Crash


def _try_again(stack, call, thread):
    """The fake clients have no retries, so this runs the hooks that a real one would."""
    events = HierarchicalEmitter()
    endpoint = SimpleNamespace(http_session=None)
    sending.guard(SimpleNamespace(meta=SimpleNamespace(events=events), _endpoint=endpoint))
    with suppress(OutOfTime, Crash, BotoCoreError, ClientError):
        thread.run(events.emit, "before-send.ec2", request=None)
        stack.aws.call(call.service, call.region, call.role, call.operation, **call.params)
