"""What each kind of answer looks like on a page."""
