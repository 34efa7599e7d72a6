"""Self-contained folders that Hugging Face's `datasets` opens."""
