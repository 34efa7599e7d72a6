"""What the researcher pages are built from."""
