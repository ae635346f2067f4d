"""A kind that an upgrade adds to a group is not deleted for the intents that were there (P9)."""

from leaksweep.domain.record import terms
from tests.fakes.services import make
from tests.fakes.world import World
from tests.protocol.scenes import HOUR, alive, down, named, paged


def test_intent_from_before_a_kind_was_added_only_reports_it(monkeypatch):
    world = World(kinds="all")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(terms, "EDITION", 1)
        intent, _ = world.launch(ttl="8h")
    words = ("training-job", "processing-job")
    known, added = (make.sagemaker(world.ec2(), word, world.tags(intent)) for word in words)
    search = make.sagemaker(world.ec2(), "hyper-parameter-tuning-job", world.tags(intent))
    trial = make.sagemaker(world.ec2(), "training-job", world.tags(intent), parent=search)
    assert world.open(reuse=True) == intent

    down(world, intent)
    world.run(HOUR)

    assert alive(world, [known, added, search, trial]) == [added, search]
    assert named(world, "left_behind") == {added.id, search.id}
    assert world.intent(intent).state == "closed"
    assert paged(world) == []
