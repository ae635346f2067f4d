"""What reads of the cloud show: resources, prices, launchers' tags and idleness."""
