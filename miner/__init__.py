"""Logs in, evidence out. Nothing here prompts or prints."""
