"""The words of alerts and notes. The rules decide when something is said, and these say it."""
