"""The coverage gap report."""
