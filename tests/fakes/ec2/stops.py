"""EC2's StopInstances, and the tags on which the stack's roles may call it."""

from tests.fakes.ec2 import filters, shapes
from tests.fakes.errors import aws_error

_NEVER_STOPS = ("fleet", "spot-fleet-request")


class Stops:
    def stop_instances(self, InstanceIds, **options):
        """A protected instance fails the call after those before it have been stopped.

        Any other refusal spares the whole batch.
        """
        region, faults = self._region, self._region.faults
        filters.check_ids(InstanceIds)
        if faults.strikes(faults.stop_denied):
            raise aws_error("UnauthorizedOperation", "not authorized to ec2:StopInstances")
        instances = [region.known("instance", one) for one in InstanceIds]
        for instance in instances:
            if code := self._refusal(instance):
                raise aws_error(code, f"The instance '{instance.id}' cannot be stopped")
        ignored = faults.strikes(faults.stop_ignored)
        changes = []
        for instance in instances:
            if instance.stop_protected:
                raise aws_error(
                    "OperationNotPermitted",
                    f"The instance '{instance.id}' may not be stopped. "
                    "Modify its 'disableApiStop' instance attribute and try again.",
                )
            before = instance.state
            after = "stopping" if before == "running" else before
            changes.append(
                {
                    "InstanceId": instance.id,
                    "PreviousState": shapes.instance_state(before),
                    "CurrentState": shapes.instance_state(after),
                }
            )
            if before == "running" and not (ignored or instance.ignores_stop):
                region.stop_slowly(instance)
        return {"StoppingInstances": changes}

    def _refusal(self, instance):
        if not _allowed(instance, self._enrol_tag):
            return "UnauthorizedOperation"
        if instance.managed_by:
            return "OperationNotPermitted"
        if instance.state not in ("running", "stopping", "stopped"):
            return "IncorrectInstanceState"
        return "UnsupportedOperation" if _is_unstoppable_spot(instance.parent) else None


def _allowed(instance, enrol_tag):
    tags = instance.tags
    if "leaksweep-keep" in tags:
        return False
    if "leaksweep-intent" in tags:
        return True
    return enrol_tag in tags and "aws:autoscaling:groupName" not in tags and not instance.managed_by


def _is_unstoppable_spot(parent):
    if parent and parent.kind == "spot-instances-request":
        return parent.type != "persistent" or not parent.alive
    return bool(parent) and parent.kind in _NEVER_STOPS
