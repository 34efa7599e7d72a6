"""A study on disk: the workspace folder, its tables, migrations and queries."""
