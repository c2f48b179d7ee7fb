"""Trials of a change on logged requests, and writing a better description."""
