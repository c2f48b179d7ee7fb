"""Reading a window of lines from Grafana Loki."""

from miner.logs.loki.download import fetch

__all__ = ["fetch"]
