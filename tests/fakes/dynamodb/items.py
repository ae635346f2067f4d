"""Items in DynamoDB's wire format: their size, their limits and their past."""

from tests.fakes.errors import aws_error

MAX_BYTES = 400 * 1024


def size(item):
    if not item:
        return 0
    total = len("".join(item).encode())
    for value in item.values():
        is_text = len(value) == 1 and "S" in value  # Nearly all are, so spare them a call.
        total += len(value["S"].encode()) if is_text else _value_size(value)
    return total


def _value_size(value):
    ((kind, content),) = value.items()
    if kind == "S":
        return len(content.encode())
    if kind == "N":
        return len(content) // 2 + 2
    if kind == "B":
        return len(content)
    if kind == "M":
        return 3 + len(content) + size(content)
    if kind == "L":
        return 3 + len(content) + sum(map(_value_size, content))
    if kind in ("SS", "NS", "BS"):
        if not content:
            raise aws_error("ValidationException", "a set may not be empty")
        return sum(_value_size({kind[0]: member}) for member in content)
    return 1


def key_of(item):
    key = item.get("pk", {}).get("S"), item.get("sk", {}).get("S")
    if not all(key) or len(key[0].encode()) > 2048 or len(key[1].encode()) > 1024:
        raise aws_error("ValidationException", "pk and sk must be strings within their limits")
    return key


def check(item):
    if size(item) > MAX_BYTES:
        raise aws_error("ValidationException", "Item size has exceeded the maximum allowed size")
    if "active" in item and not item["active"].get("S"):
        raise aws_error("ValidationException", "the index key must be a string, and not empty")


class Versions:
    """What one key has held. None stands for no item."""

    KEPT_FOR = 900

    def __init__(self):
        self._versions = [(float("-inf"), None)]

    def write(self, now, item):
        self._versions.append((now, item))
        while self._versions[1][0] < now - self.KEPT_FOR:
            del self._versions[0]

    def read(self, as_of):
        for written, item in reversed(self._versions):
            if written <= as_of:
                return item
        return self._versions[0][1]
