"""Running fixtures against a router."""
