"""Running a study with strangers: links for recruits, their checks, and the table to pay from."""
