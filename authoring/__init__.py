"""Everything that talks to a person or writes their files."""
