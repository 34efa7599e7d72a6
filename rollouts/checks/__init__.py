"""Whether arrays are a plausible motion, and which conventions they follow."""
