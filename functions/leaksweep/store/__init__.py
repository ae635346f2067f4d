"""The DynamoDB table: its models and every conditional write."""
