"""Logs with one row per request and arbitrary column names."""
