"""The public functions that need no workspace."""
