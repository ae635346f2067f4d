"""Reads the stack's controls, checking the table's identity on the way."""

from leaksweep.cloud.calls import explain
from leaksweep.domain.record.alert import Alert, Notifier
from leaksweep.domain.record.control import Control
from leaksweep.domain.sweep import switches
from leaksweep.service.basics.context import Services


def current(services: Services) -> Control:
    """Return the controls. On a restored table this pauses the stack first."""
    table = services.store.table.identity()

    def check(control: Control, alerts: list[Alert]) -> None:
        # The controls may be newer than our answer, so a mismatch is asked about again.
        actual = table if control.table_id == table.id else services.store.table.identity()
        notifier = Notifier(control.incidents, alerts, services.clock.now())
        switches.check_identity(control, notifier, actual, services.settings)

    return services.store.control.change(check)


def after_probe(services: Services) -> Control:
    """Find out whether launchers can reach us now, record it, and return the controls."""
    current(services)
    began, error = services.clock.now(), ""
    try:
        services.probe()
    except Exception as failure:
        error = explain(failure)

    def record(control: Control, alerts: list[Alert]) -> None:
        notifier = Notifier(control.incidents, alerts, services.clock.now())
        switches.record_probe(control, notifier, began, error, services.settings)

    return services.store.control.change(record)
