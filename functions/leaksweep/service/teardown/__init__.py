"""The worker that deletes an ended intent's members."""
