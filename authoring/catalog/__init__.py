"""What a project keeps: its configuration, skills, cases and ledger."""
