"""How stored alerts are paced, merged, filtered and laid out for their readers."""
