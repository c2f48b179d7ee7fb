"""The review, in which a person decides on candidates."""
