"""Judge humanoid motion tracking as people do."""
