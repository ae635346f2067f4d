"""What launchers create, and the bystanders around it.

Whatever is not added to `cluster.made` must survive.
"""

from tests.simulation.cluster import KEEP_TAG

DAY = 86400
KEEP = {KEEP_TAG: "yes"}
TYPES = ("m5.large", "m5.large", "g5.xlarge", "g5.xlarge", "p4d.24xlarge")
ODDITIES = ("protected", "ignores_terminate", "stop_protected", "ignores_stop", "kept")
PARENTS = {
    "group": ("group",),
    "fleet": ("maintain", "request", "instant"),
    "spot_fleet": ("maintain", "request"),
    "spot_request": ("persistent", "one-time"),
}
CONTROLLERS = (
    {"karpenter.sh/nodepool": "gpu", "aws:eks:cluster-name": "prod"},
    {"AmazonECSManaged": ""},
    {"aws:elasticmapreduce:job-flow-id": "j-PROD"},
)
ATTACHED = {"volume": "volumes", "elastic-ip": "addresses", "network-interface": None}
USED = ("security-group", "placement-group", "launch-template", "key-pair")


def build(scene, cluster):
    """Create the cluster's resources, and return the instance ids that its launcher learns."""
    rng, tally = scene.rng, scene.journal.tally
    uses = _shared_parts(cluster, rng, tally)
    luck = rng.random() * (2 if cluster.may_stop else 1)  # Most groups cannot be stopped.
    if luck < 0.1:
        instances = _spared_group(cluster, rng, tally, uses)
    elif luck < 0.35:
        instances = _under_parent(cluster, rng, tally, uses)
    else:
        instances = nodes(scene, cluster, uses)
    if luck < 0.35 and rng.random() < 0.4:
        instances += nodes(scene, cluster, uses, count=1)
    _attached_parts(cluster, rng, tally, instances[0])
    if rng.random() < 0.1:
        reservation = cluster.region.create(
            "capacity-reservation", cluster.tags, committed=rng.random() < 0.3
        )
        if not reservation.committed:
            cluster.made.append(reservation)
    if rng.random() < 0.15:
        _copied_tag(cluster, rng, tally)
    if rng.random() < 0.08:
        tally("untagged workers")
        cluster.region.instance(reservation=instances[0].reservation)
    ids = [instance.id for instance in instances]
    if rng.random() < 0.05:
        tally("bystanders reported as members")
        cluster.misreported = True
        ids.append(cluster.region.instance().id)
    return ids


def nodes(scene, cluster, uses=(), count=None):
    rng, region, tags = scene.rng, cluster.region, cluster.tags
    instances = []
    for _ in range(count or rng.choice((1, 1, 2, 2, 4))):
        instance = node(
            scene,
            region,
            tags,
            odd=rng.random() < 0.12,
            volume_tags=tags,
            interface_tags=tags,
            zone=region.name + rng.choice("ab"),
            lag=region.faults.lag * rng.random(),
            uses=uses,
        )
        if rng.random() < 0.2:
            region.create("volume", attached_to=instance, delete_on_termination=True, lag=0)
        if KEEP_TAG not in instance.tags:
            cluster.made.append(instance)
        instances.append(instance)
    return instances


def node(scene, region, tags, odd=False, **options):
    oddity = scene.rng.choice(ODDITIES) if odd else ""
    if oddity == "kept":
        tags, options["uses"] = tags | KEEP, ()
    elif oddity:
        options[oddity] = True
    instance = region.instance(tags, type=scene.rng.choice(TYPES), **options)
    scene.journal.note(f"instances: {oddity or 'plain'}", f"launches {instance.id} {oddity}")
    scene.workload.plan(region, instance)
    return instance


def by_hand(scene, region):
    """Make an instance that no launcher knows of."""
    rng = scene.rng
    if rng.random() < 0.9:
        return node(scene, region, {}, odd=rng.random() < 0.1, born=region.now() - 7 * DAY)
    maker = rng.choice(list(PARENTS))
    options = {} if maker == "group" else {"type": rng.choice(PARENTS[maker])}
    (instance,) = getattr(region, maker)({}, **options).children
    scene.journal.say(f"launches {instance.id} by a {maker} {options}")
    scene.workload.plan(region, instance)
    return instance


def _under_parent(cluster, rng, tally, uses):
    maker = rng.choice(list(PARENTS))
    options = {} if maker == "group" else {"type": rng.choice(PARENTS[maker])}
    parent = getattr(cluster.region, maker)(
        cluster.tags,
        1 if maker == "spot_request" else rng.randint(1, 3),
        child_tags=cluster.tags if rng.random() < 0.6 else {},
        uses=uses,
        **options,
    )
    cluster.made.append(parent)
    return list(parent.children)


def _spared_group(cluster, rng, tally, uses):
    """Make a group with one instance that must survive, and so must the group."""
    region, tags = cluster.region, cluster.tags
    group = region.group(tags, rng.randint(1, 2), child_tags=rng.choice((tags, {})), uses=uses)
    launched = list(group.children)
    why = rng.choice(("kept", "stray", "stray", "older"))
    tally(f"instances in groups: {why}")
    own_tags = {"kept": tags | KEEP, "stray": tags, "older": {}}[why]
    odd = region.instance(
        own_tags | {"aws:autoscaling:groupName": group.id},
        born=None if why == "kept" else cluster.asked_at - DAY,
        parent=group,
    )
    group.children += (odd,)
    group.size += 1
    cluster.made.append(group)
    cluster.may_stay.update((group, *uses))
    cluster.must_stay.add(odd)
    return launched


def _copied_tag(cluster, rng, tally):
    """Tag an older instance. Only the skew at the opening says whether that makes it a member."""
    region, skews = cluster.region, {settings.skew for settings in cluster.settings}
    age = rng.choice((DAY, 240, 240)) if len(skews) == 1 else DAY
    old = region.instance(cluster.tags, born=cluster.asked_at - age)
    region.stop(old)
    region.start(old)
    if age < min(skews):
        tally("copied tags within the skew")
        cluster.maybe_up |= cluster.may_stop  # A member's restart may count in place of an `up`.
        cluster.made.append(old)
    else:
        tally("copied tags")
        cluster.must_stay.add(old)


def _shared_parts(cluster, rng, tally):
    parts = [cluster.region.create(kind, cluster.tags) for kind in USED if rng.random() < 0.1]
    for part in parts:
        if rng.random() < 0.25:
            tally("parts shared with a bystander")
            cluster.region.instance(uses=(part,), lag=0, born=part.born - 86400)
        else:
            cluster.made.append(part)
    return tuple(parts)


def _attached_parts(cluster, rng, tally, instance):
    for kind, opt_in in ATTACHED.items():
        chance = 0.3 if opt_in == "volumes" else 0.12
        if rng.random() < chance and not KEEP.keys() & instance.tags.keys():
            part = cluster.region.create(kind, cluster.tags, attached_to=instance)
            if opt_in is None or opt_in in cluster.delete:
                cluster.made.append(part)
            else:
                tally("parts that were not opted in")


def bystanders(region, rng):
    region.instance()
    region.instance(rng.choice(CONTROLLERS))
    region.instance({"leaksweep-intent": "main-2-0123456789abcdefghij"})
    region.instance({"leaksweep-intent": "main-0123456789abcdefghij"})
