"""DynamoDB, as far as PynamoDB and one table need it."""

from tests.fakes.dynamodb.table import Table

__all__ = ["Table"]
