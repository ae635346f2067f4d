"""Tears down leaked EC2 clusters, and never one that is still wanted."""
