"""Logs with a row for each request and columns of their own naming."""
