"""What a launcher imports. It needs botocore alone."""
