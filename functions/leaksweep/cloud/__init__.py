"""Every AWS call apart from the table's."""
