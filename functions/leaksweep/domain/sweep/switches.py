"""What changes the stack's controls: a new mode, a pause, a restored table, and each probe."""

from leaksweep.domain.basics.durations import MINUTE
from leaksweep.domain.basics.settings import MAX_GAP_PERIODS, Settings
from leaksweep.domain.record.alert import Notifier
from leaksweep.domain.record.control import INDEX_EVERY, Control, TableIdentity
from leaksweep.domain.sweep import words


def _switch(control: Control, now: float) -> None:
    control.epoch += 1
    control.switched_at = max(now, control.switched_at)


def check_identity(
    control: Control, notifier: Notifier, table: TableIdentity, settings: Settings
) -> None:
    """Notice a change of mode, and pause on a table other than the one we last wrote."""
    if control.mode != settings.mode:
        control.mode = settings.mode
        _switch(control, notifier.now)
    if _is_current(control, table):
        control.table_id, control.table_stamp = table.id, table.stamp
    else:
        pause(control, "leaksweep (restored table)", notifier.now)
        notifier.incident(words.TABLE_RESTORED)


def _is_current(control: Control, table: TableIdentity) -> bool:
    """A table that the stack used before still has its id, so the stack's stamp counts too."""
    if not control.table_id:
        return True
    if control.table_id != table.id or "table_restored" in control.incidents:
        return False
    return control.table_stamp == table.stamp


def pause(control: Control, by: str, now: float) -> None:
    if not control.paused_by:
        control.paused_by = by
        _switch(control, now)


def resume(control: Control, notifier: Notifier, table: TableIdentity, by: str) -> None:
    restored = not _is_current(control, table)
    if restored:
        control.restored_at = notifier.now
    if restored or control.paused_by:
        control.paused_by, control.table_id, control.table_stamp = None, table.id, table.stamp
        _switch(control, notifier.now)
    notifier.resolve("table_restored", words.table_accepted(by))


def record_probe(
    control: Control, notifier: Notifier, at: float, error: str, settings: Settings
) -> None:
    """Record a probe that began at `at`. Overlapping sweeps may report out of order."""
    if not control.last_sweep:
        control.first_sweep = at
    if at >= max(control.index_from, control.index_asked_at + INDEX_EVERY):
        control.index_asked_at = at
    if error:
        control.good_since, control.probe_error = None, error
        control.last_failure = max(at, control.last_failure)
        control.failing_since = at if control.failing_since is None else control.failing_since
        if at - control.failing_since >= settings.grace:
            notifier.incident(words.probe_failed(control.failing_since, error))
    elif at >= max(control.last_good, control.last_failure):
        gap = at - control.last_good > MAX_GAP_PERIODS * settings.period
        if gap and control.last_good and at - control.last_good > MINUTE:
            control.back_at = at
        if gap or control.good_since is None:
            control.good_since = at
        control.last_good, control.failing_since, control.probe_error = at, None, ""
        notifier.resolve("probe_failed", words.PROBE_WORKS)
