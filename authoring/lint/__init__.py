"""Lint: the rules are in `rules`, and `run` applies them."""
