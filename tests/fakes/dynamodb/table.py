"""The table, with its sparse index `active`."""

import math

from tests.fakes.dynamodb import items
from tests.fakes.dynamodb.expressions import Expressions
from tests.fakes.errors import aws_error

PAGE_BYTES = 1024 * 1024
TRANSACTION_BYTES = 4 * 1024 * 1024
_PROJECTED = ("pk", "sk", "active", "v", "summary")


class Table:
    def __init__(self, clock, faults):
        self.read_units = 0
        self.write_units = 0
        self._clock = clock
        self._faults = faults
        self.on_switch = lambda: None
        self._generation = 1
        self._partitions = {}

    # For tests

    def item(self, pk, sk):
        return self._read((pk, sk))

    def items(self):
        """Return every item in wire format. The result also serves as a backup."""
        return [dict(item) for item in self._everything(lag=0)]

    def put(self, item):
        self._write(items.key_of(item), item)

    def restore(self, backup=None, same_id=False):
        """Become another table that holds the backup, or else the same items.

        With `same_id`, it is the table that the stack used before the last restore.
        """
        backup = self.items() if backup is None else backup
        self._generation += -1 if same_id else 1
        self._partitions = {}
        for item in backup:
            self.put(item)
        self.on_switch()

    def expire(self):
        """Do what TTL does some time within days."""
        for item in self.items():
            if float(item.get("expires", {}).get("N", "inf")) < self._clock.now():
                self._write(items.key_of(item), None)

    # Reads

    def describe_table(self, TableName):
        table_id = f"00000000-0000-4000-8000-{self._generation:012}"
        return {"Table": {"TableName": TableName, "TableId": table_id, "TableStatus": "ACTIVE"}}

    def get_item(self, **request):
        item = self._read(items.key_of(request["Key"]), self._lag(request))
        reply = self._charge_read(request, items.size(item))
        return {**reply, "Item": Expressions(request).project(item)} if item else reply

    def batch_get_item(self, RequestItems, ReturnConsumedCapacity=None):
        ((name, request),) = RequestItems.items()
        keys, options = request["Keys"], {k: v for k, v in request.items() if k != "Keys"}
        if not 0 < len(set(map(items.key_of, keys))) == len(keys) <= 100:
            raise aws_error("ValidationException", "a batch holds 1 to 100 different keys")
        served = (
            math.ceil(len(keys) / 2) if self._faults.strikes(self._faults.short_batches) else 100
        )
        keys = sorted(keys, key=items.key_of)  # PynamoDB sends them in the order of a set.
        replies = [self.get_item(TableName=name, Key=key, **options) for key in keys[:served]]
        return {
            "Responses": {name: [each["Item"] for each in reversed(replies) if "Item" in each]},
            "UnprocessedKeys": {name: {**options, "Keys": keys[served:]}} if keys[served:] else {},
        }

    def query(self, **request):
        expressions = Expressions(request)
        if "IndexName" in request:
            expressions.hash_key("active")
            rows = self._index(request)
        else:
            pk, after = expressions.hash_key("pk"), expressions.lower_bound("sk")
            rows = self._partition(pk, self._lag(request), after)
        rows = [row for row in rows if expressions.holds("KeyConditionExpression", row)]
        return self._page(request, expressions, rows)

    def scan(self, **request):
        indexed = "IndexName" in request
        rows = self._index(request) if indexed else self._everything(self._lag(request))
        return self._page(request, Expressions(request), rows)

    def _lag(self, request):
        return 0 if request.get("ConsistentRead") else self._faults.read_lag

    def _read(self, key, lag=0):
        versions = self._partitions.get(key[0], {}).get(key[1])
        return versions and versions.read(self._clock.now() - lag)

    def _partition(self, pk, lag, after=""):
        as_of = self._clock.now() - lag
        partition = self._partitions.get(pk, {})
        keys = sorted(filter(after.__lt__, partition))
        return [item for sk in keys if (item := partition[sk].read(as_of))]

    def _everything(self, lag):
        return [item for pk in sorted(self._partitions) for item in self._partition(pk, lag)]

    def _index(self, request):
        if request["IndexName"] != "active" or request.get("ConsistentRead"):
            raise aws_error("ValidationException", "no such index, or a consistent read of one")
        return [
            {name: item[name] for name in _PROJECTED if name in item}
            for item in self._everything(self._faults.index_lag)
            if "active" in item
        ]

    def _page(self, request, expressions, rows):
        forward = request.get("ScanIndexForward", True)
        rows = rows if forward else rows[::-1]
        if "ExclusiveStartKey" in request:
            start = items.key_of(request["ExclusiveStartKey"])
            follows = start.__lt__ if forward else start.__gt__
            rows = [row for row in rows if follows(items.key_of(row))]
        limit = min(request.get("Limit", math.inf), self._faults.items_per_page or math.inf)
        examined, size, reply = [], 0, {}
        for row in rows:
            examined.append(row)
            size += items.size(row)
            if len(examined) >= limit or size >= PAGE_BYTES:
                names = _PROJECTED[: 3 if "IndexName" in request else 2]
                reply["LastEvaluatedKey"] = {name: row[name] for name in names}
                break
        found = [row for row in examined if expressions.holds("FilterExpression", row)]
        return {
            **reply,
            **self._charge_read(request, size),
            "Items": [expressions.project(row) for row in found],
            "Count": len(found),
            "ScannedCount": len(examined),
        }

    def _charge_read(self, request, size):
        units = max(1, math.ceil(size / 4096)) * (1 if request.get("ConsistentRead") else 0.5)
        self.read_units += units
        return {"ConsumedCapacity": {"TableName": request["TableName"], "CapacityUnits": units}}

    # Writes

    def put_item(self, **request):
        return self._write_one("Put", request)

    def update_item(self, **request):
        return self._write_one("Update", request)

    def delete_item(self, **request):
        return self._write_one("Delete", request)

    def batch_write_item(self, RequestItems, ReturnConsumedCapacity=None):
        ((name, requests),) = RequestItems.items()
        plans = [
            _Plan(self, action.removesuffix("Request"), {"TableName": name, **request})
            for each in requests
            for action, request in each.items()
        ]
        if not 0 < len({plan.key for plan in plans}) == len(plans) <= 25:
            raise aws_error("ValidationException", "a batch holds 1 to 25 different keys")
        short = self._faults.strikes(self._faults.short_batches)
        served = math.ceil(len(plans) / 2) if short else len(plans)
        for plan in plans[:served]:
            self.write_units += plan.units
            self._write(plan.key, plan.new)
        return {"UnprocessedItems": {name: requests[served:]} if requests[served:] else {}}

    def transact_write_items(self, TransactItems, **options):
        plans = [_Plan(self, *entry) for action in TransactItems for entry in action.items()]
        if len(plans) > 100 or sum(items.size(plan.new) for plan in plans) > TRANSACTION_BYTES:
            raise aws_error("ValidationException", "a transaction holds 100 actions and 4 MB")
        if len({plan.key for plan in plans}) < len(plans):
            raise aws_error("ValidationException", "multiple operations on one item")
        reasons = [
            {"Code": "None"} if plan.allowed else {"Code": "ConditionalCheckFailed", **plan.blocker}
            for plan in plans
        ]
        if self._faults.strikes(self._faults.conflicts):
            reasons = [{"Code": "TransactionConflict"}] + [{"Code": "None"}] * (len(plans) - 1)
        units = 2 * sum(plan.units for plan in plans)
        self.write_units += units
        if any(reason["Code"] != "None" for reason in reasons):
            raise aws_error("TransactionCanceledException", CancellationReasons=reasons)
        for plan in plans:
            self._write(plan.key, plan.new)
        return {"ConsumedCapacity": [{"TableName": plans[0].table, "CapacityUnits": units}]}

    def _write_one(self, action, request):
        plan = _Plan(self, action, request)
        if self._faults.strikes(self._faults.conflicts):
            raise aws_error("TransactionConflictException")
        self.write_units += plan.units
        if not plan.allowed:
            raise aws_error("ConditionalCheckFailedException", **plan.blocker)
        self._write(plan.key, plan.new)
        reply = {"ConsumedCapacity": {"TableName": plan.table, "CapacityUnits": plan.units}}
        returned = {"ALL_NEW": plan.new, "ALL_OLD": plan.old}.get(request.get("ReturnValues"))
        return {**reply, "Attributes": dict(returned)} if returned else reply

    def _write(self, key, item):
        partition = self._partitions.setdefault(key[0], {})
        if key[1] not in partition:
            partition[key[1]] = items.Versions()
        partition[key[1]].write(self._clock.now(), item)


class _Plan:
    """What one write would do, worked out without doing it."""

    def __init__(self, table, action, request):
        expressions = Expressions(request)
        self.table = request["TableName"]
        self.key = items.key_of(request["Item" if action == "Put" else "Key"])
        self.old = table.item(*self.key)
        self.allowed = expressions.holds("ConditionExpression", self.old)
        wants_blocker = request.get("ReturnValuesOnConditionCheckFailure") == "ALL_OLD"
        self.blocker = {"Item": dict(self.old)} if wants_blocker and self.old else {}
        if action == "Update":
            changes = expressions.changes(self.old or {})
            if "pk" in changes or "sk" in changes:
                raise aws_error("ValidationException", "a key attribute cannot be updated")
            merged = {**(self.old or request["Key"]), **changes}
            self.new = {name: value for name, value in merged.items() if value is not None}
        else:
            self.new = self.old if action == "ConditionCheck" else request.get("Item")
        if self.new:
            items.check(self.new)
        self.units = max(1, math.ceil(max(items.size(self.old), items.size(self.new)) / 1024))
