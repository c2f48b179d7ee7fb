"""Trigger runs: an agent CLI as the router, asked several times for each phrase."""
