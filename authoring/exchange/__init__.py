"""Other tools' trigger sets."""
