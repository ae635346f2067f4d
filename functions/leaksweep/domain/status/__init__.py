"""What `status` and `explain` say of an intent, and when their index is made."""
