"""One table: its bound models, its errors, and the write that every change goes through."""

import json
import logging
import random
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from botocore.exceptions import BotoCoreError, ClientError
from pynamodb.exceptions import DoesNotExist, PynamoDBException, TransactWriteError
from pynamodb.expressions.condition import Condition
from pynamodb.expressions.update import Action
from pynamodb.transactions import TransactWrite

from leaksweep.domain.basics import codec
from leaksweep.domain.basics.errors import BadRecord, Unavailable
from leaksweep.domain.basics.text import printable
from leaksweep.domain.record.alert import Alert, outbox_key
from leaksweep.domain.record.control import TableIdentity
from leaksweep.store.models import FORMAT, AlertItem, IntentItem, Item, MembersItem, NameItem
from leaksweep.store.upgrade import Upgrade

M = TypeVar("M", bound=Item)
T = TypeVar("T")
Key = tuple[str, str]

FORMATS = range(1, FORMAT + 1)
OUTBOX = "outbox"
_TRIES = 14
_LONGEST_PAUSE = 1
_BUSY = "the record keeps changing, or DynamoDB is throttling it: try again"
_RACES = {
    "ConditionalCheckFailedException",
    "TransactionConflictException",
    "ConditionalCheckFailed",
    "TransactionConflict",
    # botocore retries a throttled request, but not a transaction that was cancelled for these.
    "ThrottlingError",
    "ProvisionedThroughputExceeded",
}

log = logging.getLogger("leaksweep.store")


class Raced(Exception):
    """Another write came first, ours was throttled, or it landed and the SDK sent it again."""


@dataclass
class Write:
    """Changes that land together or not at all."""

    updates: list[tuple[Item, list[Action], Condition | None]] = field(default_factory=list)
    deletes: list[Item] = field(default_factory=list)
    checks: list[tuple[Item, Condition]] = field(default_factory=list)
    alerts: Sequence[Alert] = ()

    def set(self, item: Item, condition: Condition | None = None, **values: Any) -> None:
        """Set attributes, removing those given as None."""
        attributes = type(item).get_attributes()
        actions: list[Action] = [
            attributes[name].remove() if value is None else attributes[name].set(value)
            for name, value in {"v": FORMAT, **values}.items()
        ]
        self.updates.append((item, actions, condition))

    def replace(self, item: Item, was: str | None, **values: Any) -> str:
        """Set attributes if the item is still at revision `was`, and return the new revision."""
        rev = secrets.token_hex(8)
        unchanged = Item.rev.does_not_exist() if was is None else Item.rev == was
        self.set(item, unchanged, rev=rev, **values)
        return rev


class _Patient:
    """A client that backs off before PynamoDB asks again for the rest of a throttled batch."""

    def __init__(self, client: Any, sleep: Callable[[float], None]) -> None:
        self._client, self._sleep, self._thread = client, sleep, threading.local()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def back_off(self, attempt: int) -> None:
        if attempt:
            self._sleep(random.uniform(0, min(0.01 * 2**attempt, _LONGEST_PAUSE)))

    def _make_api_call(self, operation: str, params: Any) -> Any:
        attempt = vars(self._thread).pop("attempt", 0)
        reply = self._client._make_api_call(operation, params)
        if reply.get("UnprocessedKeys") or reply.get("UnprocessedItems"):
            self.back_off(attempt)
            if attempt + 1 == _TRIES:
                raise Unavailable(_BUSY)
            self._thread.attempt = attempt + 1
        return reply


def _bound(model: type[M], name: str, client: Any) -> type[M]:
    meta = type("Meta", (), {"table_name": name, "max_retry_attempts": _TRIES})
    bound = cast(type[M], type(model.__name__, (model,), {"Meta": meta}))
    # PynamoDB has no public way to take a client, and would build one for each model.
    bound._get_connection().connection._client = client
    return bound


def create(name: str, client: Any) -> None:
    """Make the table that the template declares, on an emulator."""
    _bound(IntentItem, name, client).create_table(billing_mode="PAY_PER_REQUEST")


class Table:
    def __init__(
        self, name: str, client: Any, sleep: Callable[[float], None], upgrade: Upgrade
    ) -> None:
        self.name, self._client, self._upgrade = name, _Patient(client, sleep), upgrade
        self.Item = _bound(Item, name, self._client)
        self.IntentItem = _bound(IntentItem, name, self._client)
        self.MembersItem = _bound(MembersItem, name, self._client)
        self.NameItem = _bound(NameItem, name, self._client)
        self.AlertItem = _bound(AlertItem, name, self._client)

    def identity(self) -> TableIdentity:
        with translated():
            table = self._client.describe_table(TableName=self.name)["Table"]
        table_id = table.get("TableId") or f"{table['TableArn']}@{table['CreationDateTime']}"
        return TableIdentity(table_id, self._upgrade.stamp)

    def get(self, model: type[M], pk: str, sk: str) -> M | None:
        with translated(), suppress(DoesNotExist):
            return model.get(pk, sk, consistent_read=True)
        return None

    def load(self, kind: type[T], item: Item, unpack: Callable[[str], str] = str) -> T:
        """Return the record in an item's body. Raise BadRecord if it is corrupt or too new."""
        what = item.pk if isinstance(item, IntentItem | MembersItem) else f"{item.pk} {item.sk}"
        with parsing(what):
            if item.v is not None and item.v > FORMAT:
                raise ValueError(f"it has format {item.v}, and this release reads up to {FORMAT}")
            if item.v not in FORMATS or item.body is None:
                raise ValueError("it has no valid format version or body")
            if item.v == FORMAT:
                return codec.loads(kind, unpack(item.body))
            return self._upgrade.read(kind, json.loads(unpack(item.body)))

    def get_many(self, model: type[M], keys: Sequence[Key]) -> dict[Key, M]:
        """Read consistently, in few calls. A key that the result lacks has no item."""
        with translated():
            return {(it.pk, it.sk): it for it in model.batch_get(keys, consistent_read=True)}

    def commit(self, write: Write) -> None:
        for position, alert in enumerate(write.alerts):
            write.set(self.AlertItem(OUTBOX, outbox_key(alert, position)), body=codec.dumps(alert))
        with translated():
            if len(write.updates) == 1 and not (write.deletes or write.checks):
                item, actions, condition = write.updates[0]
                item.update(actions, condition)
                return
            with TransactWrite(connection=self.Item._get_connection().connection) as transaction:
                for item, actions, condition in write.updates:
                    transaction.update(item, actions, condition)
                for item in write.deletes:
                    transaction.delete(item)
                for item, check in write.checks:
                    transaction.condition_check(type(item), item.pk, item.sk, check)

    def retrying(self, read_and_write: Callable[[], T]) -> T:
        """Run again after a lost race. The fresh read also reveals a write that did land."""
        for attempt in range(_TRIES):
            with suppress(Raced):
                return read_and_write()
            self._client.back_off(attempt)
        raise Unavailable(_BUSY)


@contextmanager
def parsing(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        raise BadRecord(f"The record {what} cannot be read: {printable(str(error), 200)}") from None


@contextmanager
def translated() -> Iterator[None]:
    """Turn DynamoDB's errors into a lost race or an outage."""
    try:
        yield
    except (PynamoDBException, ClientError, BotoCoreError) as error:
        cause = error.cause if isinstance(error, PynamoDBException) else error
        if isinstance(cause, ClientError):
            codes = {cause.response.get("Error", {}).get("Code")}
            if isinstance(error, TransactWriteError):
                codes |= {reason.code for reason in error.cancellation_reasons if reason}
            if codes & _RACES:
                raise Raced from error
        raise Unavailable(f"DynamoDB failed: {printable(str(cause or error), 300)}") from error
