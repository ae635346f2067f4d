"""The part of the simulation that is about kept disks (P11)."""
