"""Driving agent CLIs in scratch workspaces."""
