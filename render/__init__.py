"""Two clips to one side-by-side video."""
