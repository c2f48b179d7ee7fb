"""Phrases as text: keys, masking and similarity."""
