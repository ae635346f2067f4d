"""What runs in the sample account without an intent. It is there to be scanned and adopted."""

from functools import partial

from leaksweep.domain.basics.durations import DAY, HOUR
from leaksweep.local.account import named, ray, skypilot
from leaksweep.local.sample import REGIONS
from leaksweep.local.sample.replay import Replay


def plan(replay: Replay) -> None:
    east, west, europe = map(replay.place, REGIONS)

    def since(days: int) -> float:
        return days * DAY + 12 * HOUR

    # What the teams rely on.
    replay.at(since(210), east.nat_gateway, named("egress", "platform"))
    replay.at(since(180), east.database, "experiments", {"team": "platform"})
    replay.at(since(95), partial(east.load_balancer, "inference", {"team": "search"}, in_use=True))
    replay.at(since(41), east.endpoint, "reranker", 2, {"team": "search"})
    replay.at(since(2), west.instances, "g5.12xlarge", skypilot("finetune", "speech", 2))
    # Two teams have chosen the same name.
    replay.at(since(4), east.instances, "g5.xlarge", skypilot("dev", "vision", 1))
    replay.at(since(16), europe.instances, "g4dn.xlarge", skypilot("dev", "speech", 1))
    # Launched by hand. The second has a type that the sample prices lack.
    replay.at(since(63), west.instances, "g5.4xlarge", [named("gpu-box")])
    replay.at(since(6), west.instances, "trn1.2xlarge", [named("trainium-test", "speech")])

    # What has leaked.
    half_launched = skypilot("train-7", "vision", 2, marked=False)
    replay.at(since(9), east.instances, "g5.12xlarge", half_launched)
    replay.at(since(23), europe.instances, "c5.4xlarge", ray("tune", "search", 3, head=False))
    replay.at(since(120), east.volume, 2000, named("checkpoints", "vision"))
    replay.at(since(48), west.volume, 500, named("scratch"))
    replay.at(since(150), europe.address, named("old-demo"))
