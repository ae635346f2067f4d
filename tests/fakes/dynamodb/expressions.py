"""Condition and update expressions on top-level attributes, compiled once to functions."""

import operator
import re
from decimal import Decimal
from functools import cache

from tests.fakes.errors import Misuse, aws_error

_TOKEN = re.compile(r"[#:]?\w+|<>|<=|>=|\S")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EXPRESSIONS = (
    "ConditionExpression",
    "FilterExpression",
    "KeyConditionExpression",
    "ProjectionExpression",
    "UpdateExpression",
)


class Expressions:
    """The expressions of one request, with its placeholders."""

    def __init__(self, request):
        self._request = request
        self._bound = {
            **request.get("ExpressionAttributeNames", {}),
            **request.get("ExpressionAttributeValues", {}),
        }
        used = _placeholders(" ".join(filter(None, map(request.get, _EXPRESSIONS))))
        if used != self._bound.keys():
            odd = sorted(used ^ self._bound.keys())
            raise aws_error("ValidationException", f"placeholders unused or undefined: {odd}")

    def holds(self, expression, item):
        text = self._request.get(expression)
        return not text or _condition(text)(item or {}, self._bound)

    def hash_key(self, attribute):
        """Return the value that the key condition asks the hash key to equal."""
        for name, value in re.findall(r"(#?\w+) = (:\w+)", self._request["KeyConditionExpression"]):
            if self._bound.get(name, name) == attribute:
                return self._bound[value]["S"]
        raise aws_error("ValidationException", f"the key condition misses {attribute}")

    def lower_bound(self, attribute):
        """Return what the key condition asks the range key to exceed, so that less is examined."""
        found = re.findall(r"(#?\w+) > (:\w+)", self._request["KeyConditionExpression"])
        bounds = (self._bound[v]["S"] for n, v in found if self._bound.get(n, n) == attribute)
        return next(bounds, "")

    def changes(self, item):
        """Return each attribute's new value, or None where it is removed."""
        actions = _update(self._request["UpdateExpression"])
        changes = {
            self._bound.get(name, name): value and value(item, self._bound)
            for name, value in actions
        }
        if len(changes) < len(actions):
            raise aws_error("ValidationException", "two document paths overlap")
        return changes

    def project(self, item):
        text = self._request.get("ProjectionExpression")
        if not text:
            return dict(item)
        names = (self._bound.get(name, name) for name in text.replace(" ", "").split(","))
        return {name: item[name] for name in names if name in item}


@cache
def _placeholders(text):
    return frozenset(re.findall(r"[#:]\w+", text))


@cache
def _condition(text):
    parser = _Parser(text)
    condition = parser.disjunction()
    parser.expect(None)
    return condition


@cache
def _update(text):
    parser = _Parser(text)
    actions = []
    while parser.peek():
        verb = parser.expect("SET", "REMOVE")
        while True:
            name = parser.take()
            actions.append(
                (name, parser.expect("=") and parser.operand() if verb == "SET" else None)
            )
            if not parser.accept(","):
                break
    return actions


class _Parser:
    """Each rule returns a function of (item, placeholders)."""

    def __init__(self, text):
        self._text = text
        self._tokens = [None, *reversed(_TOKEN.findall(text))]

    def peek(self):
        return self._tokens[-1]

    def take(self):
        return self._tokens.pop()

    def accept(self, token):
        return self.peek() == token and self.take()

    def expect(self, *tokens):
        if self.peek() not in tokens:
            raise Misuse(f"the fakes do not model {self.peek()!r} in {self._text!r}")
        return self.take()

    def disjunction(self):
        left = self.conjunction()
        if not self.accept("OR"):
            return left
        right = self.disjunction()
        return lambda item, bound: left(item, bound) or right(item, bound)

    def conjunction(self):
        left = self.term()
        if not self.accept("AND"):
            return left
        right = self.conjunction()
        return lambda item, bound: left(item, bound) and right(item, bound)

    def term(self):
        if self.accept("NOT"):
            negated = self.term()
            return lambda item, bound: not negated(item, bound)
        if self.accept("("):
            inner = self.disjunction()
            self.expect(")")
            return inner
        if self.peek() in _FUNCTIONS:
            test = _FUNCTIONS[self.take()]
            self.expect("(")
            operands = [self.operand()]
            while self.accept(","):
                operands.append(self.operand())
            self.expect(")")
            return lambda item, bound: test(*(operand(item, bound) for operand in operands))
        left = self.operand()
        if self.accept("BETWEEN"):
            low, _, high = self.operand(), self.expect("AND"), self.operand()
            return lambda item, bound: all(
                _compare(symbol, left(item, bound), end(item, bound))
                for symbol, end in ((">=", low), ("<=", high))
            )
        symbol, right = self.expect("=", "<>", *_ORDERINGS), self.operand()
        return lambda item, bound: _compare(symbol, left(item, bound), right(item, bound))

    def operand(self):
        token = self.take()
        if token.startswith(":"):
            return lambda item, bound: bound[token]
        return lambda item, bound: item.get(bound.get(token, token))


def _typed(value):
    if value is None:
        return None, None
    ((kind, content),) = value.items()
    return kind, Decimal(content) if kind == "N" else content


def _compare(symbol, left, right):
    left, right = _typed(left), _typed(right)
    if symbol in ("=", "<>"):
        return (left[0] is not None and left == right) == (symbol == "=")
    return left[0] == right[0] in ("S", "N", "B") and _ORDERINGS[symbol](left[1], right[1])


def _begins_with(value, prefix):
    return value is not None and "S" in value and value["S"].startswith(prefix["S"])


def _contains(value, part):
    kind, content = _typed(value)
    if kind == "L":
        return part in content
    return kind in ("S", "SS") and "S" in part and part["S"] in content


_FUNCTIONS = {
    "attribute_exists": lambda value: value is not None,
    "attribute_not_exists": lambda value: value is None,
    "begins_with": _begins_with,
    "contains": _contains,
}
