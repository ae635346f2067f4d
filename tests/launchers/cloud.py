"""The AWS that launchers call: moto, behind a door that records calls and can hold one up."""

import io
import threading
from urllib.parse import parse_qsl

import boto3
from werkzeug import Request

from leaksweep.local.aws import EmbeddedAws, ec2_error

PROFILE = "nodes"


class Cloud:
    """A WSGI app for launchers. The stack and the tests go straight to `moto`, at `truth`."""

    def __init__(self):
        self.moto = EmbeddedAws()
        self.url = self.truth = None
        self.calls = []
        self.refused = set()
        self.stalled = threading.Event()
        self.released = threading.Event()
        self._launches_left = None

    def __call__(self, environ, start):
        body = Request(environ).get_data()
        environ["wsgi.input"] = io.BytesIO(body)
        action = dict(parse_qsl(body.decode(errors="replace"))).get("Action")
        self.calls.append(action)
        if action in self.refused:
            return ec2_error(403, "UnauthorizedOperation", "the test refuses it")(environ, start)
        answer = self.moto(environ, start)
        if action == "RunInstances" and self._launches_left is not None:
            self._launches_left -= 1
            if self._launches_left <= 0:
                self.stalled.set()
                self.released.wait()
        return answer

    def stall_launch(self, number=1):
        """Carry out that RunInstances call, but keep back its answer and those of later ones.

        This is the worst moment for a launcher to die: the instances run, and it has no id.
        """
        self._launches_left = number

    def aws(self, service):
        return boto3.client(service, endpoint_url=self.truth)

    def furnish(self):
        """Add what a real account has: a route to the internet, and an instance profile."""
        ec2, iam = self.aws("ec2"), self.aws("iam")
        vpc = ec2.describe_vpcs()["Vpcs"][0]["VpcId"]
        gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
        table = ec2.describe_route_tables()["RouteTables"][0]["RouteTableId"]
        ec2.create_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", GatewayId=gateway)
        iam.create_role(RoleName=PROFILE, AssumeRolePolicyDocument="{}")
        iam.create_instance_profile(InstanceProfileName=PROFILE)
        iam.add_role_to_instance_profile(InstanceProfileName=PROFILE, RoleName=PROFILE)

    def instances(self):
        """Return every instance that was ever launched, whatever its tags."""
        found = self.aws("ec2").describe_instances()["Reservations"]
        return [instance for each in found for instance in each["Instances"]]

    def states(self):
        return sorted(each["State"]["Name"] for each in self.instances())

    def running(self):
        """Map each running instance to the value of its intent tag, or to None."""
        running = (each for each in self.instances() if each["State"]["Name"] == "running")
        return {each["InstanceId"]: intent_of(each) for each in running}


def intent_of(resource):
    return {tag["Key"]: tag["Value"] for tag in resource.get("Tags", ())}.get("leaksweep-intent")
