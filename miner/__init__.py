"""Reads routing logs and computes evidence from them. Nothing here prompts or prints."""
