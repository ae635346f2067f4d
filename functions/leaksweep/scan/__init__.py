"""A read-only survey of an account. It needs no stack."""
