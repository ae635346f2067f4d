"""What only an operator may do."""

from leaksweep.cloud.calls import explain
from leaksweep.domain.basics.errors import Refused, Unavailable
from leaksweep.domain.lifecycle import actions
from leaksweep.domain.lifecycle.actions import Act
from leaksweep.domain.record.alert import Alert, Notifier
from leaksweep.domain.record.control import Control
from leaksweep.domain.record.intent import Record
from leaksweep.domain.sweep import switches, words
from leaksweep.service.alerts import publisher
from leaksweep.service.basics.context import Caller, Services
from leaksweep.service.lifecycle import launch


def pause(services: Services, caller: Caller) -> Control:
    return services.store.control.change(
        lambda control, _: switches.pause(control, caller.arn, services.clock.now())
    )


def resume(services: Services, caller: Caller) -> Control:
    table = services.store.table.identity()

    def apply(control: Control, unsent: list[Alert]) -> None:
        notifier = Notifier(control.incidents, unsent, services.clock.now())
        switches.resume(control, notifier, table, caller.arn)

    return services.store.control.change(apply)


def approve(services: Services, caller: Caller, intent_id: str) -> Record:
    def apply(record: Record, act: Act) -> None:
        intent = record.intent
        if intent.live and not (intent.latched or (intent.suspicion and intent.suspicion.approved)):
            raise Refused("not_waiting", f"{intent.name} is not waiting for approval", intent.id)
        # An approval that waited for enforce mode would delete, weeks later, unasked.
        if intent.needs_approval and services.settings.mode != "enforce":
            message = f"nothing can be deleted in report mode: approve {intent.name} once enforcing"
            raise Refused("report_mode", message, intent.id)
        actions.approve(record, act)

    return launch.change(services, caller, intent_id, apply)


def retry(services: Services, caller: Caller, intent_id: str) -> Record:
    return launch.change(services, caller, intent_id, actions.retry)


def abandon(services: Services, caller: Caller, intent_id: str) -> Record:
    return launch.change(services, caller, intent_id, actions.abandon)


def send_test_alert(services: Services, caller: Caller) -> Alert:
    notifier = Notifier({}, [], services.clock.now(), account=caller.account)
    alert = notifier.notice(words.test_alert(caller.arn))
    refused: dict[str, Exception] = {}
    for topic in services.topics.arns:
        try:
            publisher.publish_unstored(services, topic, alert)
        except Exception as error:
            refused[topic] = error
    for topic, cause in refused.items():
        raise Unavailable(f"the {topic} topic refused the test alert: {explain(cause)}") from cause
    return alert
