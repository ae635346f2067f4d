"""A gateway, endpoint, balancer or host stays while anything that survives depends on it."""

import pytest

from leaksweep.cloud.kinds import driver_of
from leaksweep.domain.basics.kinds import kind_of
from tests.fakes import HUB, REGION
from tests.fakes.services import make
from tests.fakes.world import World
from tests.protocol.scenes import (
    HOUR,
    KEEP,
    MINUTE,
    alive,
    coast,
    deletes,
    ended_with,
    named,
    paged,
)

PRIVATE = {"subnets": ("subnet-private",)}


@pytest.fixture
def world():
    return World(kinds="all")


def nat_by_its_own_table(region, tags, node_tags):
    gateway = make.nat_gateway(region, tags)
    make.route_table(region, (gateway,), **PRIVATE)
    return gateway, region.instance(node_tags, **PRIVATE)


def nat_by_the_main_table(region, tags, node_tags):
    gateway = make.nat_gateway(region, tags)
    region.alive("route-table")[0].routes = (gateway,)
    return gateway, region.instance(node_tags, **PRIVATE)


def gateway_endpoint(region, tags, node_tags):
    endpoint = make.vpc_endpoint(region, tags, "Gateway")
    make.route_table(region, (endpoint,), **PRIVATE)
    return endpoint, region.instance(node_tags, **PRIVATE)


def interface_endpoint(region, tags, node_tags):
    return make.vpc_endpoint(region, tags, private_dns=True), region.instance(node_tags, **PRIVATE)


def balancer_by_instance(region, tags, node_tags):
    node = region.instance(node_tags)
    return make.balancer(region, tags, [make.target_group(region, tags, [node])]), node


def balancer_by_address(region, tags, node_tags):
    node = region.instance(node_tags, address="10.0.0.7")
    return make.balancer(region, tags, [make.target_group(region, tags, ["10.0.0.7"])]), node


def balancer_behind_a_balancer(region, tags, node_tags):
    inner, node = balancer_by_instance(region, tags, node_tags)
    return make.balancer(region, tags, [make.target_group(region, tags, [inner])], "network"), node


def classic_balancer(region, tags, node_tags):
    node = region.instance(node_tags)
    return make.classic_balancer(region, tags, [node]), node


def target_group(region, tags, node_tags):
    node = region.instance(node_tags)
    return make.target_group(region, tags, [node]), node


def host(region, tags, node_tags):
    made = make.host(region, tags)
    return made, region.instance(node_tags, uses=(made,))


every_layout = pytest.mark.parametrize(
    "layout",
    [
        *(nat_by_its_own_table, nat_by_the_main_table, gateway_endpoint, interface_endpoint),
        *(balancer_by_instance, balancer_by_address, balancer_behind_a_balancer),
        *(classic_balancer, target_group, host),
    ],
)


@every_layout
def test_it_goes_once_the_members_that_used_it_have(world, layout):
    world.faults.shutdown = 3 * MINUTE
    intent, made = ended_with(world, lambda region, tags: layout(region, tags, tags))
    coast(world, HOUR)
    assert alive(world, made) == []
    assert world.intent(intent).state == "closed"
    assert paged(world) == []
    assert world.events("left_behind") == []
    assert "attempt_failed" not in str(world.intent(intent).history)


@every_layout
@pytest.mark.parametrize("user", ["untagged", "kept", "stopped"])
def test_it_stays_for_a_survivor_and_is_reported(world, layout, user):
    def build(region, tags):
        made, node = layout(region, tags, tags | KEEP if user == "kept" else {})
        if user == "stopped":
            region.stop(node)
        return made

    intent, made = ended_with(world, build)
    coast(world, HOUR)

    assert deletes(world) == []
    assert made.id in named(world, "left_behind")
    assert world.intent(intent).state == "closed"
    assert paged(world) == []


@every_layout
def test_it_stays_while_its_users_cannot_be_read(world, layout):
    for read in ("describe_route_tables", "describe_target_health"):
        world.aws.fail(read, times=None)
    world.aws.fail("describe_instances", times=None)
    ended_with(world, lambda region, tags: layout(region, tags, {}))
    coast(world, HOUR)
    assert deletes(world) == []


def test_survivor_in_a_subnet_with_another_way_out_keeps_nothing(world):
    def build(region, tags):
        make.route_table(region, ("internet",))
        gateway, _ = nat_by_its_own_table(region, tags, tags)
        region.instance()
        region.instance(vpc="vpc-other", **PRIVATE)
        return [gateway, make.vpc_endpoint(region, tags, private_dns=True)]

    _, made = ended_with(world, build)
    world.run(HOUR)
    assert alive(world, made) == []


@pytest.mark.parametrize("listing", ["describe_nat_gateways", "describe_vpc_endpoints"])
def test_one_empty_read_makes_no_user_of_a_gateways_or_endpoints_interface(world, listing):
    region = world.ec2()
    gateway, node = nat_by_the_main_table(region, {}, {})
    make.vpc_endpoint(region, {}, private_dns=True)
    region.terminate(node)
    world.clock.sleep(MINUTE)
    reader = world.services.clouds.reader(HUB).region(REGION, world.clock.now() + MINUTE)
    driver = driver_of(kind_of(gateway.id))
    (found,) = driver.describe(reader, [gateway.id])

    world.aws.on(listing, lambda _: setattr(world.faults, "empty_reads", 1))
    world.aws.on(listing, lambda _: setattr(world.faults, "empty_reads", 0), after=True)

    assert driver.user(reader, found) is None


def test_gateway_and_endpoint_do_not_keep_each_other(world):
    def build(region, tags):
        gateway, _ = nat_by_the_main_table(region, tags, tags)
        return [gateway, make.vpc_endpoint(region, tags, private_dns=True)]

    _, made = ended_with(world, build)
    world.run(HOUR)
    assert alive(world, made) == []


def test_address_of_a_gateway_is_released_after_it(world):
    def build(region, tags):
        gateway = make.nat_gateway(region, tags, delete_takes=20 * MINUTE)
        return [gateway, region.create("elastic-ip", tags, attached_to=gateway)]

    _, made = ended_with(world, build, delete=["addresses"])
    world.run(HOUR)
    assert alive(world, made) == []


def test_target_group_of_a_balancer_that_stays_is_not_deleted(world):
    def build(region, tags):
        make.balancer(region, groups=[make.target_group(region, tags)])

    ended_with(world, build)
    world.run(HOUR)
    assert deletes(world) == []


@pytest.mark.parametrize("options", [{"borrowed": 1}, {"committed": True}], ids=str)
def test_host_that_another_account_uses_or_that_is_reserved_stays(world, options):
    _, made = ended_with(world, lambda region, tags: make.host(region, tags, **options))
    world.run(HOUR)
    assert deletes(world) == []
    assert named(world, "left_behind") == {made.id}


def test_endpoint_that_a_service_manages_stays(world):
    ended_with(world, lambda region, tags: make.vpc_endpoint(region, tags, managed_by="aws"))
    world.run(HOUR)
    assert deletes(world) == []


@pytest.mark.parametrize("serving", [True, False])
def test_draining_target_counts_only_if_it_serves_on_another_port(world, serving):
    def build(region, tags):
        node = region.instance()
        group = make.target_group(region, tags, [node] * serving, draining=(node,))
        return make.balancer(region, tags, [group])

    _, balancer = ended_with(world, build)
    world.run(HOUR)
    assert balancer.alive == serving
