"""Sentence embeddings for `--semantic`. See docs/semantic.md."""
