"""EMR. It shows a terminated cluster for two months."""

from tests.fakes.ec2.shapes import moment, tag_list
from tests.fakes.errors import aws_error
from tests.fakes.services.service import Service

_STATES = {"active": "WAITING", "deleting": "TERMINATING", "terminated": "TERMINATED"}


class Emr(Service):
    def list_clusters(self, ClusterStates, **request):
        def read():
            shapes = map(_shape, self.region.view("emr-cluster"))
            return [each for each in shapes if each["Status"]["State"] in ClusterStates]

        return self.page(request, "Clusters", read, "Marker")

    def describe_cluster(self, ClusterId):
        r = self._cluster(ClusterId)
        more = {"Tags": tag_list(r.tags), "TerminationProtected": r.protected}
        return {"Cluster": _shape(r) | more}

    def terminate_job_flows(self, JobFlowIds):
        for cluster in map(self._cluster, JobFlowIds):
            if code := cluster.undeletable or (cluster.protected and "ValidationException"):
                raise aws_error(code, "Could not shut down one or more job flows")
            if cluster.alive:
                self.region.remove_slowly(cluster, "terminated")
        return {}

    def _cluster(self, name):
        for each in self.region.resources.values():
            if (each.kind, each.name) == ("emr-cluster", name):
                return each
        raise aws_error("InvalidRequestException", f"Cluster id '{name}' is not valid.")


def _shape(r):
    status = {"State": _STATES[r.state], "Timeline": {"CreationDateTime": moment(r.born)}}
    return {"Id": r.name, "ClusterArn": r.id, "Status": status}
