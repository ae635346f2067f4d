"""The sweeper: one run over the stack, and over each account."""
