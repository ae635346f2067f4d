"""The Tagging API, and the services whose resources are only reported."""

from tests.fakes.ec2.shapes import moment, tag_list
from tests.fakes.errors import aws_error
from tests.fakes.services.service import Service


class Tagging(Service):
    def get_resources(self, TagFilters, ResourcesPerPage, **request):
        [wanted], faults, now = TagFilters, self.region.faults, self.region.now()
        key, values = wanted["Key"], wanted.get("Values")
        if values and len(values) > 20:
            raise aws_error("InvalidParameterException", "at most 20 values")

        def listed(r):
            remembered = r.ended is None or now < r.ended + faults.tagging_remembers
            tagged = key in r.tags and (not values or r.tags[key] in values)
            return tagged and remembered and r.born + faults.tagging_lag <= now

        def read():
            found = filter(listed, self.region.resources.values())
            return [{"ResourceARN": self._arn(r), "Tags": tag_list(r.tags)} for r in found]

        return self.page(request, "ResourceTagMappingList", read, "PaginationToken")

    def _arn(self, r):
        in_ec2 = f"arn:aws:ec2:{self.region.name}:{self.region.account}:{r.kind}/{r.id}"
        return r.id if r.id.startswith("arn:") else in_ec2


class Rds(Service):
    def describe_db_instances(self, DBInstanceIdentifier):
        r = self.find("rds-instance", DBInstanceIdentifier, "DBInstanceNotFound")
        shape = {
            "DBInstanceClass": "db.m5.large",
            "DBInstanceStatus": "available" if r.alive else "deleting",
            "Engine": "postgres",
            "TagList": tag_list(r.tags),
            **({} if self.is_new(r) else {"InstanceCreateTime": moment(r.born)}),
            **({"DBClusterIdentifier": r.parent.name} if r.parent else {}),
        }
        return {"DBInstances": [shape]}

    def describe_db_clusters(self, DBClusterIdentifier):
        r = self.find("rds-cluster", DBClusterIdentifier, "DBClusterNotFoundFault")
        return {"DBClusters": [{"TagList": tag_list(r.tags), "ClusterCreateTime": moment(r.born)}]}


class Efs(Service):
    def describe_file_systems(self, FileSystemId):
        r = self.find("efs-file-system", FileSystemId, "FileSystemNotFound")
        return {"FileSystems": [{**_shape(r), "LifeCycleState": "available"}]}


class Fsx(Service):
    def describe_file_systems(self, FileSystemIds):
        found = [r for r in self.existing("fsx-file-system") if r.id.endswith(FileSystemIds[0])]
        if not found:
            raise aws_error("FileSystemNotFound")
        return {"FileSystems": [{**_shape(found[0]), "Lifecycle": "AVAILABLE"}]}


class CloudFormation(Service):
    def describe_stacks(self, StackName):
        r = self.region.resources[StackName]  # By its id, a deleted stack still shows.
        status = "CREATE_COMPLETE" if r.alive else "DELETE_COMPLETE"
        return {"Stacks": [{**_shape(r), "StackStatus": status}]}


class Ecs(Service):
    def describe_services(self, cluster, services, include):
        return {
            "services": [self._shape(each, "status", "ACTIVE", "INACTIVE") for each in services]
        }

    def describe_tasks(self, cluster, tasks, include):
        return {"tasks": [self._shape(each, "lastStatus", "RUNNING", "STOPPED") for each in tasks]}

    def _shape(self, arn, key, alive, gone):
        r = self.region.resources[arn]
        tags = [{"key": name, "value": value} for name, value in r.tags.items()]
        return {key: alive if r.alive else gone, "createdAt": moment(r.born), "tags": tags}


def _shape(r):
    return {"Tags": tag_list(r.tags), "CreationTime": moment(r.born)}
