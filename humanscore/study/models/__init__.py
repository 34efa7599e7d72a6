"""A study's models: training them, reporting on them and scoring with them."""
