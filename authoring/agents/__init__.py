"""Driving agent CLIs, each in a scratch workspace of its own."""
