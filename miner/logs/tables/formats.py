"""The adapters of this package, in the order in which they are tried."""

from miner.logs.adapter import Adapter

TABLES: tuple[Adapter, ...] = ()
