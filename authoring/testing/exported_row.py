"""A fixture's row as every export takes it."""

from dataclasses import dataclass

from miner.records import Expectation


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportedRow(Expectation):
    id: str
