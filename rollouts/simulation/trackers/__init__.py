"""The built-in trackers, one adapter a file."""
