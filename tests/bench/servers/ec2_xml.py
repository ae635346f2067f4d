"""EC2's replies, with the fields that it gives for an ordinary instance in a VPC."""

from datetime import UTC, datetime

STATE_CODES = {"running": 16, "shutting-down": 32, "terminated": 48, "stopping": 64, "stopped": 80}
_GROUPS = (
    "<groupSet><item><groupId>sg-0a1b2c3d4e5f60718</groupId>"
    "<groupName>cluster-nodes</groupName></item></groupSet>"
)
_PLACE = "<subnetId>subnet-0a1b2c3d4e5f60718</subnetId><vpcId>vpc-0a1b2c3d4e5f60718</vpcId>"
_PRIVATE = (
    "<privateIpAddress>172.31.20.104</privateIpAddress>"
    "<privateDnsName>ip-172-31-20-104.ec2.internal</privateDnsName>"
)
_PUBLIC = (
    "<association><publicIp>203.0.113.25</publicIp>"
    "<publicDnsName>ec2-203-0-113-25.compute-1.amazonaws.com</publicDnsName>"
    "<ipOwnerId>amazon</ipOwnerId></association>"
)
_OWNER = "<ownerId>123456789012</ownerId>"
_UNMANAGED = "<operator><managed>false</managed></operator>"
_SETTINGS = (
    "<imageId>ami-0a1b2c3d4e5f60718</imageId><reason/><keyName>cluster-key</keyName>"
    "<amiLaunchIndex>0</amiLaunchIndex><productCodes/><instanceType>m6i.large</instanceType>"
    "<monitoring><state>disabled</state></monitoring><architecture>x86_64</architecture>"
    "<rootDeviceType>ebs</rootDeviceType><rootDeviceName>/dev/sda1</rootDeviceName>"
    "<virtualizationType>hvm</virtualizationType><hypervisor>xen</hypervisor>"
    "<clientToken>6f1c2b7e-3d4a-4c58-9e0b-7a2d5f8c1e34</clientToken>"
    "<ebsOptimized>true</ebsOptimized><enaSupport>true</enaSupport>"
    "<cpuOptions><coreCount>1</coreCount><threadsPerCore>2</threadsPerCore></cpuOptions>"
    "<capacityReservationSpecification><capacityReservationPreference>open"
    "</capacityReservationPreference></capacityReservationSpecification>"
    "<hibernationOptions><configured>false</configured></hibernationOptions>"
    "<enclaveOptions><enabled>false</enabled></enclaveOptions>"
    "<metadataOptions><state>applied</state><httpTokens>required</httpTokens>"
    "<httpPutResponseHopLimit>2</httpPutResponseHopLimit><httpEndpoint>enabled</httpEndpoint>"
    "<httpProtocolIpv6>disabled</httpProtocolIpv6>"
    "<instanceMetadataTags>disabled</instanceMetadataTags></metadataOptions>"
    "<maintenanceOptions><autoRecovery>default</autoRecovery></maintenanceOptions>"
    "<bootMode>uefi-preferred</bootMode><currentInstanceBootMode>uefi</currentInstanceBootMode>"
    "<platformDetails>Linux/UNIX</platformDetails><usageOperation>RunInstances</usageOperation>"
    "<privateDnsNameOptions><hostnameType>ip-name</hostnameType>"
    "<enableResourceNameDnsARecord>false</enableResourceNameDnsARecord>"
    "<enableResourceNameDnsAAAARecord>false</enableResourceNameDnsAAAARecord>"
    "</privateDnsNameOptions>"
    "<networkPerformanceOptions><bandwidthWeighting>default</bandwidthWeighting>"
    f"</networkPerformanceOptions>{_UNMANAGED}"
)


def reply(action, name, items, token=None):
    more = f"<nextToken>{token}</nextToken>" if token else ""
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<{action}Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">'
        "<requestId>6f1c2b7e-3d4a-4c58-9e0b-7a2d5f8c1e34</requestId>"
        f"<{name}>{''.join(items)}</{name}>{more}</{action}Response>"
    )


def error(code, message):
    return (
        f"<Response><Errors><Error><Code>{code}</Code><Message>{message}</Message></Error>"
        "</Errors><RequestID>6f1c2b7e-3d4a-4c58-9e0b-7a2d5f8c1e34</RequestID></Response>"
    )


def instance_type(name):
    cpus = "<vCpuInfo><defaultVCpus>2</defaultVCpus></vCpuInfo>"
    return f"<item><instanceType>{name}</instanceType>{cpus}</item>"


def tag(resource_id, kind, key, value):
    return (
        f"<item><resourceId>{resource_id}</resourceId><resourceType>{kind}</resourceType>"
        f"<key>{key}</key><value>{value}</value></item>"
    )


def status(node, state):
    return (
        f"<item><instanceId>{node.id}</instanceId><availabilityZone>{node.zone}</availabilityZone>"
        f"{_UNMANAGED}{_state('instanceState', state)}"
        "<systemStatus><status>not-applicable</status></systemStatus>"
        "<instanceStatus><status>not-applicable</status></instanceStatus></item>"
    )


def state_change(node, before, after):
    states = _state("currentState", after) + _state("previousState", before)
    return f"<item><instanceId>{node.id}</instanceId>{states}</item>"


def reservation(instances, name="r-0a1b2c3d4e5f60718"):
    return (
        f"<item><reservationId>{name}</reservationId>{_OWNER}<groupSet/>"
        f"<instancesSet>{''.join(instances)}</instancesSet></item>"
    )


def instance(node, state):
    born = _time(node.born)
    attached = "<groupSet/><blockDeviceMapping/><networkInterfaceSet/>"
    if state != "terminated":
        attached = (
            f"{_PLACE}{_PRIVATE}{_GROUPS}<sourceDestCheck>true</sourceDestCheck>"
            "<dnsName>ec2-203-0-113-25.compute-1.amazonaws.com</dnsName>"
            "<ipAddress>203.0.113.25</ipAddress>"
            "<iamInstanceProfile><arn>arn:aws:iam::123456789012:instance-profile/cluster-node</arn>"
            "<id>AIPA0A1B2C3D4E5F60718</id></iamInstanceProfile>"
            "<blockDeviceMapping><item><deviceName>/dev/sda1</deviceName>"
            f"<ebs><volumeId>{node.volume}</volumeId>{_attached(born)}</ebs></item>"
            f"</blockDeviceMapping><networkInterfaceSet><item>{_interface(node)}</item>"
            "</networkInterfaceSet>"
        )
    return (
        f"<item><instanceId>{node.id}</instanceId>{_state('instanceState', state)}{_SETTINGS}"
        f"<launchTime>{born}</launchTime><usageOperationUpdateTime>{born}</usageOperationUpdateTime>"
        f"<placement><availabilityZone>{node.zone}</availabilityZone><groupName/>"
        f"<tenancy>default</tenancy></placement>{attached}{_tags(node)}</item>"
    )


def volume(node):
    born = _time(node.born)
    return (
        f"<item><volumeId>{node.volume}</volumeId><size>256</size><status>in-use</status>"
        f"<snapshotId>snap-0a1b2c3d4e5f60718</snapshotId><createTime>{born}</createTime>"
        f"<availabilityZone>{node.zone}</availabilityZone><attachmentSet><item>"
        f"<volumeId>{node.volume}</volumeId><instanceId>{node.id}</instanceId>"
        f"<device>/dev/sda1</device>{_attached(born)}</item></attachmentSet>{_tags(node)}"
        "<volumeType>gp3</volumeType><iops>3000</iops><encrypted>false</encrypted>"
        f"<throughput>125</throughput>{_UNMANAGED}</item>"
    )


def snapshot(taken, state, called="status"):
    """CreateSnapshots and DescribeSnapshots have different names for the state."""
    return (
        f"<item><snapshotId>{taken.id}</snapshotId><volumeId>{taken.node.volume}</volumeId>"
        f"<{called}>{state}</{called}><startTime>{_time(taken.born)}</startTime>{_OWNER}"
        f"<progress>{100 if state == 'completed' else 0}%</progress><volumeSize>256</volumeSize>"
        f"<description>A disk of {taken.node.id}</description><encrypted>false</encrypted>"
        f"<storageTier>standard</storageTier>{_tags(taken)}</item>"
    )


def interface(node):
    zone = f"<availabilityZone>{node.zone}</availabilityZone>"
    return f"<item>{_interface(node)}{zone}{_tags(node)}</item>"


def _interface(node):
    return (
        f"<networkInterfaceId>{node.interface}</networkInterfaceId>{_PLACE}<description/>{_OWNER}"
        f"<status>in-use</status><macAddress>0a:1b:2c:3d:4e:5f</macAddress>{_PRIVATE}"
        f"<sourceDestCheck>true</sourceDestCheck>{_GROUPS}"
        "<attachment><attachmentId>eni-attach-0a1b2c3d4e5f60718</attachmentId>"
        "<deviceIndex>0</deviceIndex><networkCardIndex>0</networkCardIndex>"
        f"{_attached(_time(node.born))}</attachment>{_PUBLIC}"
        f"<privateIpAddressesSet><item>{_PRIVATE}<primary>true</primary>{_PUBLIC}</item>"
        "</privateIpAddressesSet><ipv6AddressesSet/><interfaceType>interface</interfaceType>"
        f"{_UNMANAGED}"
    )


def _attached(since):
    return (
        f"<status>attached</status><attachTime>{since}</attachTime>"
        "<deleteOnTermination>true</deleteOnTermination>"
    )


def _tags(bearer):
    pairs = (f"<item><key>{k}</key><value>{v}</value></item>" for k, v in bearer.tags.items())
    return f"<tagSet>{''.join(pairs)}</tagSet>"


def _state(name, state):
    return f"<{name}><code>{STATE_CODES[state]}</code><name>{state}</name></{name}>"


def _time(at):
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
