"""What callers and deadlines do to a live intent: launching, holding, parking and ending it."""
