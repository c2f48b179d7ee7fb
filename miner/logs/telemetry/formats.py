"""The adapters of this package, in the order in which they are tried."""

from miner.logs.adapter import Adapter

TELEMETRY: tuple[Adapter, ...] = ()
