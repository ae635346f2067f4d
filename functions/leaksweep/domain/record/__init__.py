"""What is stored: the intent, its parts and states, and what can be read from them."""
