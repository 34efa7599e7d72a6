"""Trackers ranked by their metrics and HumanScore, and by the labels themselves."""
