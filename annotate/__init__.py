"""Pair sampling, the task queue, sign-in, label quality and the labelling page."""
