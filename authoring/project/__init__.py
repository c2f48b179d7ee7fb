"""The user's project: its settings, skills and cases."""
