"""Paid or volunteer strangers: the link that they join by, their checks, and the table to pay from."""
