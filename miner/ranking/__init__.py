"""Which clusters are worth a decision, and in what order."""
