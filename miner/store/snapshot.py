"""Everything mined from one state of the logs that no fixture can change, as the cache keeps it."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from miner.evidence.records import Source
from miner.evidence.tables import Clusters, Ints, Rows, Shared, Weekly
from miner.evidence.texts import Texts
from miner.store.array_file import Arrays


@dataclass(frozen=True, slots=True)
class Originals:
    """Phrases as they were logged, where masking changed them. They find a row's requests."""

    row: Ints  # sorted
    as_json: Texts  # which keeps each on one line

    def of(self, row: int) -> list[str]:
        first, stop = np.searchsorted(self.row, [row, row + 1]).tolist()
        return list(map(json.loads, self.as_json[first:stop]))


_TABLES: dict[str, Any] = {
    "rows": Rows,
    "clusters": Clusters,
    "weekly": Weekly,
    "shared": Shared,
    "originals": Originals,
}


@dataclass(frozen=True, slots=True)
class Summary:
    routes: list[str | None] = field(default_factory=lambda: [None])
    logged_routes: dict[str, list[int]] = field(default_factory=dict)
    personas: dict[str, list[str]] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    has_users: bool = False
    has_repeats: bool = False
    why_empty: str | None = None


@dataclass(frozen=True, slots=True)
class Snapshot:
    summary: Summary
    rows: Rows
    clusters: Clusters
    weekly: Weekly
    shared: Shared
    originals: Originals

    @classmethod
    def empty(cls) -> "Snapshot":
        nothing = np.zeros(0, np.int64)
        tables = {
            name: table(*(Texts.of([]) if c.type is Texts else nothing for c in fields(table)))
            for name, table in _TABLES.items()
        }
        return cls(Summary(), **tables)

    def to_arrays(self) -> Arrays:
        summary = json.dumps(asdict(self.summary)).encode()
        arrays: Arrays = {"summary": np.frombuffer(summary, np.uint8)}
        for name, table in _TABLES.items():
            for column in fields(table):
                label, values = f"{name}.{column.name}", getattr(getattr(self, name), column.name)
                if column.type is Texts:
                    arrays[label], arrays[f"{label}.starts"] = values.block, values.starts
                else:
                    arrays[label] = values
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Snapshot":
        summary = json.loads(arrays["summary"].tobytes())
        summary["sources"] = [Source(**source) for source in summary["sources"]]

        def read(label: str) -> Any:
            starts = arrays.get(f"{label}.starts")
            return arrays[label] if starts is None else Texts(arrays[label], starts)

        tables = {
            name: table(*(read(f"{name}.{column.name}") for column in fields(table)))
            for name, table in _TABLES.items()
        }
        return cls(Summary(**summary), **tables)
