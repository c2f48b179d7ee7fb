"""The DuckDB store of requests, and the cache behind it."""
