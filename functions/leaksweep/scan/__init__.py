"""`leaksweep scan`: reads what bills in an account. It changes nothing, and needs no stack."""
