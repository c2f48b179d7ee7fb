"""What a log format must provide, and the request columns that all formats share."""

from collections.abc import Callable
from dataclasses import dataclass

from miner.logs.content import Content

MAX_LINE_BYTES = 256 * 2**20
MAX_PHRASE_CHARACTERS = 100_000
ROUTE_SEPARATOR = "\x1f"

REQUEST_COLUMNS = {
    "reason": "VARCHAR",  # why the row is left out; NULL for a request
    "phrase": "VARCHAR",
    "routes": "VARCHAR",  # skills joined by ROUTE_SEPARATOR; NULL or empty for none
    "confidence": "DOUBLE",
    "runner_up": "VARCHAR",
    "runner_up_confidence": "DOUBLE",
    "hesitated": "BOOLEAN",
    "time": "BIGINT",  # epoch nanoseconds
    "user": "VARCHAR",
    "tenant": "VARCHAR",
    "persona": "VARCHAR",
    "id": "VARCHAR",
    "weight": "BIGINT",  # how many requests the row stands for; 1 if NULL
}

# A JSON line in which DuckDB found no field. The store then tells broken lines from foreign ones.
NO_FIELDS = "no_fields"


@dataclass(frozen=True, slots=True)
class Selection:
    """One row for each row of the log, in order. Request columns that it lacks are NULL."""

    columns: dict[str, str]  # request column: SQL expression
    source: str  # what follows FROM


@dataclass(frozen=True, slots=True)
class Adapter:
    name: str
    recognises: Callable[[Content], bool]
    select: Callable[[Content], Selection]
    # Each line stands alone, so lines appended later can be read without the earlier ones.
    line_by_line: bool = False
