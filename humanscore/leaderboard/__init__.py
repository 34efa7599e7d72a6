"""Trackers ranked by Succ, MPJPE and HumanScore, and by the labels themselves."""
