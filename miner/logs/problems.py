"""Warnings about log files: one for each problem, however many files have it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from miner.records import Source

_MAX_PATHS_SHOWN = 3
_SEE_ALL = "`trigmine logs` shows each"
COLUMN_LIST_OPENING = "Its columns are "
# What differs between files with one problem: counts, line numbers, details, column names.
_VARYING_DETAILS = re.compile(rf"\d[\d,]*(?: \w+)?|\([^)]*\)|{re.escape(COLUMN_LIST_OPENING)}.*")


def warnings_about(sources: Sequence[Source]) -> Iterator[str]:
    by_problem = defaultdict(list)
    for source in sources:
        if source.problem:
            by_problem[_VARYING_DETAILS.sub("", source.problem)].append(source)
    for first, *others in by_problem.values():
        more = f" The same problem is in {len(others):,} more; {_SEE_ALL}." if others else ""
        yield f"{_name(first)}: {first.problem}.{more}"
    if broken := [source for source in sources if source.first_bad_line]:
        yield _about_broken_lines(broken)
    if count := sum(source.left_out.get("other_project", 0) for source in sources):
        yield (
            f"Left out {count:,} request{'s' * (count > 1)} from other projects. "
            "--all-projects reads them too."
        )


def some_paths(sources: Sequence[Source]) -> str:
    more = len(sources) - _MAX_PATHS_SHOWN
    return ", ".join(map(_name, sources[:_MAX_PATHS_SHOWN])) + f" and {more:,} more" * (more > 0)


def _about_broken_lines(sources: Sequence[Source]) -> str:
    others = sum(source.left_out.get("broken_line", 1) for source in sources) - 1
    more = f", along with {others:,} more" if others else ""
    opening = (
        f"{_name(sources[0])}:{sources[0].first_bad_line}: this line is broken and was left out"
    )
    if len(sources) > 1:
        return f"{opening}{more}, in {len(sources):,} files. The rest was read; {_SEE_ALL}."
    return f"{opening}{more}. The rest was read; fix or remove the line to silence this."


def _name(source: Source) -> str:
    path = Path(source.path)
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
