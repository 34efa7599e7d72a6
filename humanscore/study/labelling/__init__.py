"""A study's labelling, as a researcher runs it: people, settings, progress and disputes."""
