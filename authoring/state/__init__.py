"""What trigmine stores in a project: cases, samples, the baseline and the ledger."""
