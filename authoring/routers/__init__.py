"""Asking routers, agent CLIs and language models."""
