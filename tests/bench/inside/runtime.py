"""Stands where Lambda's runtime does: imports a handler, invokes it, and says what that took.

Run as `runtime.py DIRECTORY[:DIRECTORY] MODULE.FUNCTION REPLY_FD`. It imports little.
"""

import json
import os
import sys
import threading
import time


class Context:
    function_name = "bench"
    invoked_function_arn = "arn:aws:lambda:us-east-1:123456789012:function:bench"
    aws_request_id = "6f1c2b7e-3d4a-4c58-9e0b-7a2d5f8c1e34"
    memory_limit_in_mb = 1024

    def __init__(self, timeout, shift):
        self.shift, self._end = shift, time.monotonic() + shift + timeout

    def get_remaining_time_in_millis(self):
        return int((self._end - time.monotonic() - self.shift) * 1000)


def peak_mib():
    """getrusage would count the parent's memory too: its peak survives an exec."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def shift_clock(context, replies):
    """Let the bench skip waits. Only leaksweep's own clock moves, and then the stand-in's."""

    def sleep(_, seconds):
        # Other threads work side by side, so their pauses do not add up.
        if seconds < 1 or threading.current_thread() is not threading.main_thread():
            return time.sleep(seconds)
        print(json.dumps({"pause": seconds}), file=replies, flush=True)
        context.shift += json.loads(sys.stdin.readline())
        return None

    if wiring := sys.modules.get("leaksweep.handlers.wiring"):
        wiring.SystemClock.now = lambda _: round(time.time() + context.shift, 3)
        wiring.SystemClock.sleep = sleep


def main(directories, target, reply_fd):
    sys.path[:0] = directories.split(":")
    module, _, name = target.rpartition(".")
    __import__(module)
    handler, spent = getattr(sys.modules[module], name), 0
    with os.fdopen(int(reply_fd), "w") as replies:
        for line in sys.stdin:
            request = json.loads(line)
            context = Context(request["timeout"], request["shift"])
            shift_clock(context, replies)
            result = handler(request["event"], context)
            before, spent = spent, time.process_time()
            sys.stdout.flush()
            reply = {"result": result, "cpu": spent - before, "peak": peak_mib()}
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
