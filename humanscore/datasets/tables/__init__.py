"""Label tables: CSV, JSONL, Parquet and Excel."""
