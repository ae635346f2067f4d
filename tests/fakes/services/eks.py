"""EKS. Protection is on the cluster alone, so a protected cluster's node groups can be deleted."""

from tests.fakes.ec2.shapes import moment
from tests.fakes.errors import aws_error
from tests.fakes.services.service import Service

MISSING, IN_USE = "ResourceNotFoundException", "ResourceInUseException"
GROUP, PROFILE = "eks-node-group", "eks-fargate-profile"


class Eks(Service):
    def list_clusters(self, **request):
        def read():
            return [each.name for each in self.region.view("eks-cluster")]

        return self.page(request, "clusters", read, "nextToken")

    def describe_cluster(self, name):
        r = self.find("eks-cluster", name, MISSING)
        options = {"deletionProtection": r.protected, "computeConfig": {"enabled": r.auto_mode}}
        return {"cluster": {"name": r.name, "arn": r.id, **self._shape(r), **options}}

    def list_nodegroups(self, clusterName, **request):
        return self._names(clusterName, GROUP, "nodegroups", request)

    def list_fargate_profiles(self, clusterName, **request):
        return self._names(clusterName, PROFILE, "fargateProfileNames", request)

    def describe_nodegroup(self, clusterName, nodegroupName):
        r = self.find(GROUP, nodegroupName, MISSING, whole=clusterName)
        groups = {"autoScalingGroups": [{"name": each.name} for each in r.children]}
        names = {"clusterName": clusterName, "nodegroupName": r.name, "nodegroupArn": r.id}
        return {"nodegroup": {**names, **self._shape(r), "resources": groups}}

    def describe_fargate_profile(self, clusterName, fargateProfileName):
        r = self.find(PROFILE, fargateProfileName, MISSING, whole=clusterName)
        names = {"clusterName": clusterName, "fargateProfileName": r.name}
        return {"fargateProfile": {**names, "fargateProfileArn": r.id, **self._shape(r)}}

    def delete_nodegroup(self, clusterName, nodegroupName):
        return self._delete(self.to_delete(GROUP, nodegroupName, MISSING, whole=clusterName))

    def delete_fargate_profile(self, clusterName, fargateProfileName):
        profile = self.to_delete(PROFILE, fargateProfileName, MISSING, whole=clusterName)
        if any(each.state == "deleting" for each in self.parts(profile.parent, PROFILE)):
            raise aws_error(IN_USE, "another Fargate profile is being deleted")
        return self._delete(profile)

    def delete_cluster(self, name):
        cluster = self.to_delete("eks-cluster", name, MISSING)
        if cluster.protected:
            raise aws_error("InvalidRequestException", "deletion protection is enabled")
        if self.parts(cluster, GROUP) or self.parts(cluster, PROFILE):
            raise aws_error(IN_USE, "it has node groups or Fargate profiles")
        if cluster.capabilities:
            raise aws_error(IN_USE, "Cluster has capabilities attached")
        return self._delete(cluster)

    def list_capabilities(self, clusterName, **request):
        states = self.find("eks-cluster", clusterName, MISSING).capabilities
        found = [{"capabilityName": name, "status": states[name]} for name in states]
        return self.page(request, "capabilities", lambda: found, "nextToken")

    def _delete(self, resource):
        if self.is_new(resource) or resource.state == "deleting":
            raise aws_error(IN_USE, f"it is {self._shape(resource)['status']}")
        self.region.remove_slowly(resource)
        return {}

    def _names(self, cluster, kind, key, request):
        parts = self.parts(self.find("eks-cluster", cluster, MISSING), kind)
        return self.page(request, key, lambda: [each.name for each in parts], "nextToken")

    def _shape(self, r):
        status = "CREATING" if self.is_new(r) else r.state.upper().replace("-", "_")
        return {"status": status, "createdAt": moment(r.born), "tags": dict(r.tags)}
