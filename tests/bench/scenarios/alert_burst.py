"""What people and programs are sent when 5,000 clusters expire together."""

from tests.bench.results import Result, number
from tests.support.burst import FOR_PEOPLE, PEOPLES_TOPICS, Burst, busiest_second

FEW = 30
_BUSIEST = "most messages in one second, on a people's topic"
_MESSAGES = "messages on the alerts and chat topics together"
_OVERTAKEN = "messages that went ahead of a critical alert"
_AMISS = "events missing or doubled"
_UNNAMED = "clusters that some message only counts, and does not name"
_RESTARTED = "teardowns that had to wait for their warning"
_EARLY = "teardowns before their warning"


def run(rig):
    many = rig.size(5_000, 600)
    few, all_ = _figures(Burst(FEW)), _figures(Burst(many))
    result = Result(raw={FEW: few, many: all_})
    result.tables["alert-burst"] = [
        ["", f"{FEW} clusters", f"{many:,} clusters"],
        *([row, number(few[row]), number(all_[row])] for row in few),
    ]
    work = "5,000 clusters expire together"
    result.at_most(f"{work}: {_BUSIEST}", all_[_BUSIEST], 3)
    result.under(f"{work}: {_MESSAGES}", all_[_MESSAGES], 100)
    for row in (_OVERTAKEN, _AMISS, _RESTARTED, _EARLY):
        result.at_most(f"{work}: {row}", all_[row], 0)
    result.at_most(f"{FEW} clusters expire together: {_UNNAMED}", few[_UNNAMED], 0)
    missed = [row for row in result.targets if row[-1] != "met"]
    assert not missed, f"these are promises, and were not kept: {missed}"
    return result


def _figures(burst):
    assert burst.terminated_at.keys() == burst.names.keys(), "some cluster was not torn down"
    sent = [burst.messages(topic) for topic in PEOPLES_TOPICS]
    warnings, waits, events = burst.warnings(), burst.critical_waits(), len(burst.world.events())
    assert len(waits) == 2, "the critical alerts were not raised"
    return {
        "messages to the worker": burst.worker_messages,
        _MESSAGES: sum(map(len, sent)),
        **{
            f"`{kind}` messages on the alerts topic": len(burst.messages(PEOPLES_TOPICS[0], kind))
            for kind in FOR_PEOPLE
        },
        _BUSIEST: max(map(busiest_second, sent)),
        _UNNAMED: burst.unnamed(),
        _OVERTAKEN: sum(ahead for ahead, _ in waits),
        "longest wait of a critical alert, s": max(seconds for _, seconds in waits),
        "events": events,
        _AMISS: burst.events_amiss(),
        "table calls for publishing, for each event": burst.outbox_calls / events,
        "longest wait of a `suspect` warning, s": max(
            at - since for since, at in warnings.values()
        ),
        _RESTARTED: burst.kept_waiting(),
        _EARLY: sum(burst.terminated_at[i] <= at for i, (_, at) in warnings.items()),
        "shortest time from a warning to its teardown, s": burst.shortest_notice(),
        "longest time from becoming suspect to the teardown, s": burst.longest_life(),
    }
