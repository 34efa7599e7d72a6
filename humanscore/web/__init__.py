"""The assembled app and its researcher pages."""
