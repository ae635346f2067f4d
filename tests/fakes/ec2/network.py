"""EC2's calls for NAT gateways, VPC endpoints, route tables and dedicated hosts."""

from operator import attrgetter

from botocore.exceptions import ClientError

from tests.fakes.ec2 import shapes
from tests.fakes.errors import aws_error

_VPC = {"vpc-id": attrgetter("vpc")}
DAY = 86400


class Network:
    def describe_nat_gateways(self, Filter=(), **request):
        def read():
            fields = {"nat-gateway-id": attrgetter("id"), **_VPC}
            found = self._select("natgateway", {"Filters": Filter}, "", fields)
            return [self._tagged(_nat_gateway(r), r) for r in found]

        return self._page(request, "NatGateways", read)

    def describe_vpc_endpoints(self, **request):
        def read():
            found = self._select("vpc-endpoint", request, "VpcEndpointIds", _VPC)
            tables = self._region.alive("route-table")
            return [self._tagged(_endpoint(r, tables), r) for r in found]

        return self._page(request, "VpcEndpoints", read)

    def describe_route_tables(self, **request):
        def read():
            return list(map(_route_table, self._select("route-table", request, "", _VPC)))

        return self._page(request, "RouteTables", read)

    def describe_hosts(self, **request):
        def read():
            found = self._select("dedicated-host", request, "HostIds", {})
            return [self._tagged(_host(r, self._running_on(r.id)), r) for r in found]

        return self._page(request, "Hosts", read)

    def delete_nat_gateway(self, NatGatewayId):
        faults, known = self._region.faults, self._region.resources.get(NatGatewayId)
        if not (known and known.alive) and faults.strikes(faults.denied_when_gone):
            raise aws_error("UnauthorizedOperation")
        gateway = self._deletable("natgateway", NatGatewayId)
        if gateway.alive:
            self._region.remove_slowly(gateway, "deleted")
        return {"NatGatewayId": NatGatewayId}

    def delete_vpc_endpoints(self, VpcEndpointIds):
        return self._each("vpc-endpoint", VpcEndpointIds, lambda _: None, None)

    def release_hosts(self, HostIds):
        def obstacle(host):
            if self._running_on(host.id) or host.borrowed:
                return "Client.InvalidHost.Occupied"
            young = host.type.startswith("mac") and self._region.now() < host.born + DAY
            return "Client.HostMinAllocationPeriodUnexpired" if young else None

        return self._each("dedicated-host", HostIds, obstacle, "released")

    def _each(self, kind, ids, obstacle, last_state):
        """These two calls report their failures inside a reply that succeeds."""
        failed, faults = [], self._region.faults
        for each in ids:
            try:
                found = self._region.known(kind, each)
                code = found.undeletable or obstacle(found)
            except ClientError as error:
                if faults.strikes(faults.denied_when_gone):
                    raise aws_error("UnauthorizedOperation") from None
                code = error.response["Error"]["Code"]
            if code := code or (faults.strikes(faults.failures_in_replies) and "InternalError"):
                failed.append({"ResourceId": each, "Error": {"Code": code, "Message": code}})
            elif found.alive:
                self._region.remove_slowly(found, last_state)
        return {"Unsuccessful": failed}

    def _running_on(self, host_id):
        running = (r for r in self._region.alive() if r.state != "stopped")
        return [r for r in running if host_id in (used.id for used in r.uses)]


def _ids(resources, kind):
    return [each.id for each in shapes.of_kind(resources, kind)]


def _nat_gateway(r):
    addresses = [{"AllocationId": each} for each in _ids(r.attachments, "elastic-ip")] or [{}]
    interfaces = _ids(r.attachments, "network-interface")
    return {
        "NatGatewayId": r.id,
        "State": r.state,
        "CreateTime": shapes.moment(r.born),
        "VpcId": r.vpc,
        "ConnectivityType": r.type or "public",
        "NatGatewayAddresses": [{"NetworkInterfaceId": e, **addresses[0]} for e in interfaces],
    }


def _endpoint(r, tables):
    routed = [t.id for t in tables if r.id in (getattr(each, "id", "") for each in t.routes)]
    return {
        "VpcEndpointId": r.id,
        "VpcEndpointType": r.type,
        "State": r.state.capitalize(),
        "CreationTimestamp": shapes.moment(r.born),
        "VpcId": r.vpc,
        "PrivateDnsEnabled": r.private_dns,
        "RequesterManaged": bool(r.managed_by),
        "RouteTableIds": routed if r.type == "Gateway" else [],
        "SubnetIds": [] if r.type == "Gateway" else list(r.subnets),
        "NetworkInterfaceIds": _ids(r.attachments, "network-interface"),
    }


def _route_table(r):
    def route(target):
        if target == "internet":
            return {"DestinationCidrBlock": "0.0.0.0/0", "GatewayId": "igw-0", "State": "active"}
        if target.kind == "natgateway":
            state = "active" if target.alive else "blackhole"
            return {"DestinationCidrBlock": "0.0.0.0/0", "NatGatewayId": target.id, "State": state}
        return {"DestinationPrefixListId": "pl-0", "GatewayId": target.id, "State": "active"}

    return {
        "RouteTableId": r.id,
        "Associations": [{"SubnetId": each} for each in r.subnets] or [{"Main": True}],
        "Routes": [{"GatewayId": "local"}, *map(route, r.routes)],
    }


def _host(r, running):
    others = [{"InstanceId": f"i-{n:017x}"} for n in range(r.borrowed)]
    return {
        "HostId": r.id,
        "State": r.state,
        "AllocationTime": shapes.moment(r.born),
        "AvailabilityZone": r.zone,
        "HostProperties": {"InstanceType": r.type},
        "Instances": [*map(shapes.active_instance, running), *others],
        **({"HostReservationId": "hr-0"} if r.committed else {}),
    }
