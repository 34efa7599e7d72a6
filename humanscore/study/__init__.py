"""`Study`, and everything that it does to a workspace."""
