"""The part of --map that no log had a use for, which is usually a typing mistake."""

from collections.abc import Iterable, Sequence

from miner.evidence.records import Source


def unmapped_warnings(mapping: Iterable[tuple[str, str]], sources: Sequence[Source]) -> list[str]:
    unused = [
        f"{field}={path}"
        for field, path in mapping
        if not any(_accounts_for(source, field, path) for source in sources)
    ]
    if not unused:
        return []
    return [
        f"--map {','.join(unused)} was not used: no log has it, or its format takes no such "
        "mapping. `trigmine logs` shows what was read."
    ]


def _accounts_for(source: Source, field: str, path: str) -> bool:
    """A table either reads the column, or warns that it lacks it."""
    if source.format in ("csv", "tsv", "json", "jsonl", "parquet"):
        return field not in ("conversation", "tool")
    return source.mapping.get(field) == path or f"{field}={path}" in (source.problem or "")
