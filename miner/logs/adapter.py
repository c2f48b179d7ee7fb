"""What a log format must provide, and the request columns that all formats share."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Required, TypedDict

from miner.logs.content import Content
from miner.logs.json_lines import json_objects
from miner.query import ReadOptions

MAX_PHRASE_CHARACTERS = 100_000
ROUTE_SEPARATOR = "\x1f"

BROKEN = "broken_line"
OTHER_KIND = "other_kind"
# A JSON line in which DuckDB found no field. The store then tells broken lines from foreign ones.
NO_FIELDS = "no_fields"


class Request(TypedDict, total=False):
    """The request columns."""

    reason: str | None  # why the row is left out; None for a request
    phrase: Required[str]
    routes: str | None  # skills joined by ROUTE_SEPARATOR; None or empty for no route
    confidence: float | None
    runner_up: str | None
    runner_up_confidence: float | None
    hesitated: bool | None
    time: int | None  # epoch nanoseconds
    user: str | None
    tenant: str | None
    persona: str | None
    id: str | None  # the same in two rows, of any two files, makes them one request
    weight: int | None  # how many requests the row stands for; 1 if None
    previous: str | None  # what the person typed before
    corrected_to: str | None  # the skills that the person went on to get instead, joined


_NOT_TEXT = {
    "confidence": "DOUBLE",
    "runner_up_confidence": "DOUBLE",
    "hesitated": "BOOLEAN",
    "time": "BIGINT",
    "weight": "BIGINT",
}
REQUEST_COLUMNS = {name: _NOT_TEXT.get(name, "VARCHAR") for name in Request.__annotations__}


@dataclass(frozen=True, slots=True)
class Selection:
    """One row for each row of the log, in order. Request columns that it lacks are NULL."""

    columns: dict[str, str]  # request column: SQL expression
    source: str  # what follows FROM
    mapping: dict[str, str] = field(default_factory=dict)  # the columns chosen, to show the user
    warnings: tuple[str, ...] = ()
    # A warning about values, and the SQL test for the rows that it is about.
    unusable: dict[str, str] = field(default_factory=dict)
    # Tallies of the whole file, from which `mapping` was chosen. See `Content.earlier`.
    survey: dict[str, int] = field(default_factory=dict)
    broken: int = 0  # rows that `source` lacks because they could not be parsed
    first_bad_line: int | None = None
    has_lines: bool = True  # each row of `source` is a line of the file


@dataclass(slots=True)
class Reading:
    """One file's rows, each counted once: as a record, as used, or under a reason."""

    # Each is a `Request`, or any JSON object that the adapter's `join` turns into one.
    records: list[Any] = field(default_factory=list)
    used: int = 0  # rows that told something about a request, such as its skill
    left_out: Counter[str] = field(default_factory=Counter)
    first_bad_line: int | None = None
    problem: str | None = None  # a warning: the cause and the next step, with no full stop
    mapping: dict[str, str] = field(default_factory=dict)

    def objects_in(self, content: Content) -> Iterator[dict[str, Any]]:
        """The file's JSON lines. Broken ones are counted here; the caller counts the rest."""
        for number, value in json_objects(content.path):
            if value is None:
                self.left_out[BROKEN] += 1
                self.first_bad_line = self.first_bad_line or number
            else:
                yield value


@dataclass(frozen=True, slots=True)
class TableAdapter:
    """A format with a row for each request, which DuckDB reads."""

    name: str
    recognises: Callable[[Content], bool]
    select: Callable[[Content, ReadOptions], Selection]
    # Each line stands alone, so lines appended later can be read without the earlier ones.
    line_by_line: bool = False
    # What must stand before appended lines for them to be read.
    header: Callable[[Content, ReadOptions], bytes] | None = None


@dataclass(frozen=True, slots=True)
class EventAdapter:
    """A format in which a request is spread over several rows, which Python puts together."""

    name: str
    recognises: Callable[[Content], bool]
    read: Callable[[Content, ReadOptions], Reading]
    # For turns that span files: completes, in place, the readings of all files that share it.
    join: Callable[[list[Reading], ReadOptions], None] | None = None


Adapter = TableAdapter | EventAdapter
