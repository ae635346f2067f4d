"""Stopping instead of terminating: the worker's attempts, enrolment, and what bills on."""
