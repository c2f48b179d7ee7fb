"""Saved conversations of agent CLIs."""
