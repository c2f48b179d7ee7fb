"""Everything mined from one state of the logs that no fixture can change, as the cache keeps it."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from miner.evidence.records import Source
from miner.evidence.tables import Clusters, Ints, Rows, Shared, Weekly
from miner.store.cache import Arrays

_TABLES: dict[str, Any] = {"rows": Rows, "clusters": Clusters, "weekly": Weekly, "shared": Shared}
_TEXT_COLUMNS = ("rows.phrase", "rows.key")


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
    masked_from: Ints  # ids of phrases as they were logged...
    masked_to: Ints  # ...and of the rows' phrases that they became

    @classmethod
    def empty(cls) -> "Snapshot":
        nothing = np.zeros(0, np.int64)
        tables = {
            name: table(
                *([] if f"{name}.{c.name}" in _TEXT_COLUMNS else nothing for c in fields(table))
            )
            for name, table in _TABLES.items()
        }
        return cls(Summary(), masked_from=nothing, masked_to=nothing, **tables)

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {"masked_from": self.masked_from, "masked_to": self.masked_to}
        arrays["summary"] = _packed([json.dumps(asdict(self.summary))])
        for name, table in _TABLES.items():
            for column in fields(table):
                label, values = f"{name}.{column.name}", getattr(getattr(self, name), column.name)
                arrays[label] = _packed(values) if label in _TEXT_COLUMNS else values
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Snapshot":
        summary = json.loads(arrays["summary"].tobytes())
        summary["sources"] = [Source(**source) for source in summary["sources"]]
        columns: dict[str, Any] = arrays | {name: _unpacked(arrays[name]) for name in _TEXT_COLUMNS}
        tables = {
            name: table(*(columns[f"{name}.{column.name}"] for column in fields(table)))
            for name, table in _TABLES.items()
        }
        return cls(
            Summary(**summary),
            masked_from=arrays["masked_from"],
            masked_to=arrays["masked_to"],
            **tables,
        )


def _packed(lines: list[str]) -> Any:
    return np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)


def _unpacked(packed: Any) -> list[str]:
    return str(packed.data, "utf-8").split("\n")[:-1]
