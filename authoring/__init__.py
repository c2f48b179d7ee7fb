"""The parts of trigmine that interact with the user or write the user's files."""
