"""What every service is given, and the few steps that many of them share."""
