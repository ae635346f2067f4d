"""SageMaker. One error code means both "not there" and "busy"."""

import re
from functools import partial
from typing import NamedTuple

from botocore import xform_name

from tests.fakes.ec2.shapes import moment, tag_list
from tests.fakes.errors import aws_error
from tests.fakes.services.service import Service

INVALID = "ValidationException"
ENDPOINT, COMPONENT = "sagemaker-endpoint", "sagemaker-inference-component"
APP, NOTEBOOK = "sagemaker-app", "sagemaker-notebook-instance"


class Job(NamedTuple):
    operation: str
    key: str
    statuses: tuple = ("InProgress", "Stopping", "Stopped")

    @property
    def noun(self):
        return "Job" if self.operation == "InferenceRecommendationsJob" else self.operation

    @property
    def status(self):
        return "Status" if self.noun == "Job" else f"{self.noun}Status"


JOBS = {
    "sagemaker-automl-job": Job("AutoMLJob", "AutoMLJobSummaries"),
    "sagemaker-hyper-parameter-tuning-job": Job(
        "HyperParameterTuningJob", "HyperParameterTuningJobSummaries"
    ),
    "sagemaker-ai-recommendation-job": Job("AIRecommendationJob", "AIRecommendationJobs"),
    "sagemaker-inference-recommendations-job": Job(
        "InferenceRecommendationsJob",
        "InferenceRecommendationsJobs",
        ("IN_PROGRESS", "STOPPING", "STOPPED"),
    ),
    "sagemaker-ai-benchmark-job": Job("AIBenchmarkJob", "AIBenchmarkJobs"),
    "sagemaker-optimization-job": Job(
        "OptimizationJob", "OptimizationJobSummaries", ("INPROGRESS", "STOPPING", "STOPPED")
    ),
    "sagemaker-training-job": Job("TrainingJob", "TrainingJobSummaries"),
    "sagemaker-processing-job": Job("ProcessingJob", "ProcessingJobSummaries"),
    "sagemaker-transform-job": Job("TransformJob", "TransformJobSummaries"),
}
RARE_JOBS = [kind for kind in JOBS if re.search("recommendation|benchmark|optimization", kind)]
_NOT_THERE = {
    ENDPOINT: (INVALID, "Could not find endpoint"),
    COMPONENT: (INVALID, "Could not find inference component"),
    **dict.fromkeys(JOBS, (INVALID, "Requested resource not found.")),
    NOTEBOOK: (INVALID, "RecordNotFound"),
}


class SageMaker(Service):
    def list_tags(self, ResourceArn):
        found = self.region.resources.get(ResourceArn.lower())
        if not found or found.ended is not None or ResourceArn != (found.tags_under or found.id):
            raise aws_error(INVALID, "Resource does not exist")
        return {"Tags": tag_list(found.tags)}

    def list_endpoints(self, MaxResults, **request):
        return self._list(ENDPOINT, "Endpoints", self._endpoint, request)

    def describe_endpoint(self, EndpointName):
        return self._endpoint(self._find(ENDPOINT, EndpointName))

    def describe_endpoint_config(self, EndpointConfigName):
        endpoint = self._find(ENDPOINT, EndpointConfigName)
        parts = (r for r in self.region.resources.values() if r.parent is endpoint)
        model = {} if any(parts) else {"ModelName": "model"}
        variant = {"VariantName": "all", "InstanceType": endpoint.type, "InitialInstanceCount": 1}
        return {"ProductionVariants": [variant | model]}

    def delete_endpoint(self, EndpointName):
        endpoint = self._ready(ENDPOINT, EndpointName)
        if self.parts(endpoint, COMPONENT):
            raise aws_error(INVALID, "Cannot delete an endpoint that has inference components")
        self.region.remove_slowly(endpoint)

    def list_inference_components(self, EndpointNameEquals=None, **request):
        parts = [r for r in self.existing(COMPONENT) if EndpointNameEquals in (None, r.parent.name)]
        return self.page(request, "InferenceComponents", lambda: list(map(self._component, parts)))

    def describe_inference_component(self, InferenceComponentName):
        return self._component(self._find(COMPONENT, InferenceComponentName))

    def delete_inference_component(self, InferenceComponentName):
        self.region.remove_slowly(self._ready(COMPONENT, InferenceComponentName))

    def __getattr__(self, operation):
        """Answer the calls about jobs, which differ only in their nouns."""
        for kind, job in JOBS.items():
            word = xform_name(job.operation)
            calls = {
                f"list_{word}s": self._list_jobs,
                f"describe_{word}{'_v2' * (job.operation == 'AutoMLJob')}": self._describe_job,
                f"stop_{word}": self._stop_job,
            }
            if operation in calls:
                return partial(calls[operation], kind)
        raise AttributeError(operation)

    def _list_jobs(self, kind, CreationTimeAfter, MaxResults, StatusEquals=None, **request):
        def read():
            jobs = (self._job(r) for r in self.region.view(kind) if r.born > CreationTimeAfter)
            return [job for job in jobs if StatusEquals in (None, job[JOBS[kind].status])]

        if kind in self.region.lacks:
            raise aws_error("UnknownOperationException", "not supported in the called region")
        return self.page(request, JOBS[kind].key, read)

    def _describe_job(self, kind, **name):
        return self._job(self._find(kind, *name.values()))

    def _stop_job(self, kind, **name):
        job = self._ready(kind, *name.values())
        started = (r for r in self.region.resources.values() if r.parent is job and r.alive)
        for each in (job, *started):
            self.region.remove_slowly(each, "stopped")

    def list_apps(self, MaxResults, **request):
        return self.page(request, "Apps", lambda: list(map(self._app, self.existing(APP))))

    def describe_app(self, DomainId, AppType, AppName, **owner):
        r = self.find(APP, AppName, "ResourceNotFound")
        if not (owner | {"AppType": AppType}).items() <= self._app(r).items():
            raise aws_error("ResourceNotFound")
        return {"AppArn": r.id, **self._app(r)}

    def _app(self, r):
        names = {"DomainId": "d-1", "SpaceName": "lab", "AppType": "JupyterLab", "AppName": r.name}
        usual = {"Status": "InService", "ResourceSpec": {"InstanceType": "ml.g5.xlarge"}}
        shape = {**names, **usual, "CreationTime": moment(r.born), **r.facts}
        return {key: value for key, value in shape.items() if value}

    def list_notebook_instances(self, MaxResults, **request):
        return self._list(NOTEBOOK, "NotebookInstances", self._notebook, request)

    def describe_notebook_instance(self, NotebookInstanceName):
        return self._notebook(self._find(NOTEBOOK, NotebookInstanceName))

    def stop_notebook_instance(self, NotebookInstanceName):
        self.region.remove_slowly(self._ready(NOTEBOOK, NotebookInstanceName), "stopped")

    def list_clusters(self, **request):
        def shape(r):
            return {"ClusterArn": r.id, "ClusterName": r.name, "CreationTime": moment(r.born)}

        if not self.region.has_hyperpod:
            raise aws_error("UnknownOperationException", "not supported in the called region")
        pods = self.existing("hyperpod-cluster")
        return self.page(request, "ClusterSummaries", lambda: list(map(shape, pods)))

    def describe_cluster(self, ClusterName):
        r = self.find("hyperpod-cluster", ClusterName, "ResourceNotFound")
        eks = {"Orchestrator": {"Eks": {"ClusterArn": r.uses[0].id}}} if r.uses else {}
        groups = [{"InstanceType": "ml.p5.48xlarge", "CurrentCount": 2}]
        return {"ClusterStatus": "InService", "InstanceGroups": groups, **eks}

    def _find(self, kind, name):
        return self.find(kind, name, *_NOT_THERE[kind])

    def _ready(self, kind, name):
        found = self.to_delete(kind, name, *_NOT_THERE[kind])
        if self.is_new(found) or not found.alive:
            raise aws_error(INVALID, f"Cannot update in-progress resource {name}")
        return found

    def _list(self, kind, key, shape, request):
        return self.page(request, key, lambda: list(map(shape, self.region.view(kind))))

    def _shape(self, r, noun, creating, active, going):
        states = {"active": active, "deleting": going, "stopped": "Stopped"}
        status = creating if self.is_new(r) else states[r.state]
        names = {f"{noun}Name": r.name, f"{noun}Arn": r.id, f"{noun}Status": status}
        return {**names, "CreationTime": moment(r.born)}

    def _endpoint(self, r):
        variants = [{"VariantName": "all", "CurrentInstanceCount": 2}]
        shape = self._shape(r, "Endpoint", "Creating", "InService", "Deleting")
        return {**shape, "EndpointConfigName": r.name, "ProductionVariants": variants}

    def _component(self, r):
        shape = self._shape(r, "InferenceComponent", "Creating", "InService", "Deleting")
        return {**shape, "EndpointArn": r.parent.id}

    def _job(self, r):
        job, machines = JOBS[r.kind], {"InstanceType": r.type, "InstanceCount": 4}
        status = job.statuses[("active", "deleting", "stopped").index(r.state)]
        shape = {f"{job.noun}Name": r.name, f"{job.noun}Arn": r.id, job.status: status}
        shape |= {
            "TrainingJob": {"ResourceConfig": machines},
            "ProcessingJob": {"ProcessingResources": {"ClusterConfig": machines}},
            "TransformJob": {"TransformResources": machines},
        }.get(job.noun, {})
        if r.parent:
            shape["AutoMLJobArn" if "automl" in r.parent.kind else "TuningJobArn"] = r.parent.id
        return {**shape, "CreationTime": moment(r.born)}

    def _notebook(self, r):
        shape = self._shape(r, "NotebookInstance", "Pending", "InService", "Stopping")
        return {**shape, "InstanceType": r.type, **r.facts}
