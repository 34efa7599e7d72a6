"""How results appear: as JSON, pandas, text tables and charts."""
