"""Synthetic sample logs and their catalog, shipped as `miner.sample_logs`."""
