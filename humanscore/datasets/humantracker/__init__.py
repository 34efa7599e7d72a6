"""Folders in the layout of the HumanTracker authors' code."""
