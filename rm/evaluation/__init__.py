"""How well a model agrees with labels, beside baselines and scripted judges."""
