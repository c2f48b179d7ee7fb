"""Putting fixtures and scenarios to routers and agents."""
