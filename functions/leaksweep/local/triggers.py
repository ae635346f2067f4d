"""Stands in for what invokes Lambdas: an EventBridge schedule, and SQS event sources."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from leaksweep.cloud.calls import Json

log = logging.getLogger("leaksweep.local")
Job = Callable[[], object]
# Takes a Lambda's SQS event. It may answer with `batchItemFailures`.
Consumer = Callable[[Json], Json | None]


class Triggers:
    """Runs everything in daemon threads, so that a call that hangs cannot hold up the exit."""

    def __init__(self, sqs: Any) -> None:
        self._sqs = sqs
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._running = 0

    def every(self, period: float, job: Job, at_once: int, instead: Job) -> None:
        """Start the job on time, even beside earlier runs. With too many, run `instead`."""
        slots, spare = threading.Semaphore(at_once), threading.Semaphore(1)

        def tick() -> None:
            due = time.monotonic()
            while not self._stopping.wait(min(due - time.monotonic(), threading.TIMEOUT_MAX)):
                if slots.acquire(blocking=False):
                    self._start(job, slots)
                elif spare.acquire(blocking=False):
                    self._start(instead, spare)
                due = max(due + period, time.monotonic())

        threading.Thread(target=tick, daemon=True).start()

    def consume(self, queue: str, consumer: Consumer, at_once: int = 1, batch: int = 10) -> None:
        """Hand the queue's messages over, and delete those that did not fail."""
        slots = threading.Semaphore(at_once)

        def poll() -> None:
            while slots.acquire() and not self._stopping.is_set():
                if messages := self._receive(queue, batch):
                    self._start(partial(self._deliver, queue, messages, consumer), slots)
                else:
                    slots.release()

        threading.Thread(target=poll, daemon=True).start()

    def stop(self, patience: float) -> bool:
        """Start nothing more. Tell whether all that was running has finished."""
        self._stopping.set()
        with self._changed:
            return self._changed.wait_for(lambda: not self._running, patience)

    def _receive(self, queue: str, batch: int) -> list[Json]:
        try:
            reply = self._sqs.receive_message(
                QueueUrl=queue, MaxNumberOfMessages=batch, WaitTimeSeconds=1
            )
        except Exception as error:
            if not self._stopping.wait(1):
                log.error("cannot read %s", queue, exc_info=error)
            return []
        return list(reply.get("Messages", ()))

    def _deliver(self, queue: str, messages: list[Json], consumer: Consumer) -> None:
        answer = consumer({"Records": [_record(message) for message in messages]}) or {}
        failed = {each["itemIdentifier"] for each in answer.get("batchItemFailures", ())}
        for message in messages:
            if message["MessageId"] not in failed:
                self._sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])

    def _start(self, job: Job, slots: threading.Semaphore) -> None:
        def run() -> None:
            try:
                job()
            except Exception as error:
                log.error("an invocation failed", exc_info=error)
            finally:
                slots.release()
                self._count(-1)

        self._count(+1)
        threading.Thread(target=run, daemon=True).start()

    def _count(self, change: int) -> None:
        with self._changed:
            self._running += change
            self._changed.notify_all()


def _record(message: Json) -> Json:
    return {
        "messageId": message["MessageId"],
        "receiptHandle": message["ReceiptHandle"],
        "body": message["Body"],
        "attributes": {},
        "eventSource": "aws:sqs",
        "eventSourceARN": "arn:aws:sqs:::local",
    }
