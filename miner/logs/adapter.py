"""What a log format must provide, and the request columns that all formats share."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Required, TypedDict, TypeVar

from miner.database import Database
from miner.logs.content import Content
from miner.logs.discover import partitions_of
from miner.logs.json_lines import json_objects
from miner.logs.limits import refuse_many_broken
from miner.logs.sql import column_types, file_list, text_list
from miner.query import ReadOptions

if TYPE_CHECKING:
    from miner.logs.listing import Listing

MAX_PHRASE_CHARACTERS = 100_000
ROUTE_SEPARATOR = "\x1f"
# What a chatbot button sends instead of a phrase: /intent, /intent{"slot": 1}, /SetSlots(slot=1).
PAYLOAD = r"/[^\s/.@{(]+(@[\d.]+)?(\{.*\}|\(.*\))?"
# DuckDB sizes its read buffers by this, so it is raised only for a file that needs it.
_DEFAULT_LINE_BYTES = 16 * 2**20

BROKEN = "broken_line"
OTHER_KIND = "other_kind"
OTHER_PROJECT = "other_project"
NOT_FROM_USER = "not_from_user"
# The reason for a JSON line in which DuckDB found none of the fields. The store later counts each
# such line as either BROKEN or OTHER_KIND.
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
    id: str | None  # rows with the same id are one request, even in different files
    weight: int | None  # how many requests the row represents; 1 if None
    previous: str | None  # what the person typed before
    corrected_to: str | None  # the skills that the person then got instead, joined like `routes`
    loaded: str | None  # the skills already loaded in the conversation, joined like `routes`
    # Set for each turn that the person had with an agent, even one that is left out. It is empty
    # if the log does not say which conversation the turn is from.
    conversation: str | None
    listing: str | None  # the id of the listing that the model had, if it is known
    named: str | None  # the skills invoked by name, joined like `routes`
    after_reply: str | None  # the skills chosen with no request of their own, joined like `routes`


_NOT_TEXT = {
    "confidence": "DOUBLE",
    "runner_up_confidence": "DOUBLE",
    "hesitated": "BOOLEAN",
    "time": "BIGINT",
    "weight": "BIGINT",
}
REQUEST_COLUMNS = {name: _NOT_TEXT.get(name, "VARCHAR") for name in Request.__annotations__}


_Trait = TypeVar("_Trait", bound=Hashable)


class MixedBatchError(Exception):
    """A batch's files differ too much to be read by one query.

    `traits` has a value for each file. The caller retries files with equal values together.
    """

    def __init__(self, traits: Sequence[Hashable]) -> None:
        self.traits = traits


def shared(traits: Sequence[_Trait]) -> _Trait:
    """The value that all files of a batch share, given one per file. Raises if they differ."""
    if len(set(traits)) > 1:
        raise MixedBatchError(traits)
    return traits[0]


@dataclass(frozen=True, slots=True)
class Batch:
    """The files that one query reads: a single one, unless the adapter has a `layout`."""

    db: Database
    contents: Sequence[Content]
    options: ReadOptions
    # When reading appended lines: the statistics (`Selection.surveys`) of the lines before them.
    earlier: Mapping[str, int] = field(default_factory=dict)
    line_bytes: int = _DEFAULT_LINE_BYTES  # the buffer size that the longest line needs

    @property
    def place(self) -> str:
        """SQL for the index of a row's file in the batch, which DuckDB gives as `file_index`."""
        return "file_index::INTEGER" if len(self.contents) > 1 else "0"

    def each(self, texts: Sequence[str | None]) -> str:
        """SQL that selects the text for a row's file from `texts`, which has one per file."""
        return f"({text_list(texts)})[{self.place} + 1]"

    def folder_columns(self) -> dict[str, str]:
        """SQL for each partition column, which comes from the files' `name=value` folders."""
        found = [partitions_of(content.original) for content in self.contents]
        names = shared([tuple(values) for values in found])
        return {name: self.each([values[name] for values in found]) for name in names}

    def json_lines(self, fields: Mapping[str, str]) -> str:
        """A scan with one row for each line that is not blank; a broken line is all NULL."""
        return (
            f"read_json({self._json_files()}, format = 'newline_delimited', "
            f"columns = {column_types(fields)}, ignore_errors = true)"
        )

    def json_values(self, layout: str = "newline_delimited") -> str:
        """A scan with one column, `json`.

        Broken JSON is tolerated only in the newline-delimited layout, where its row is NULL.
        """
        return (
            f"read_json_objects({self._json_files()}, format = '{layout}', "
            f"ignore_errors = {layout == 'newline_delimited'})"
        )

    def _json_files(self) -> str:
        max_bytes = max(_DEFAULT_LINE_BYTES, self.line_bytes)
        return (
            f"{file_list(content.path for content in self.contents)}, hive_partitioning = false, "
            f"compression = 'uncompressed', maximum_object_size = {max_bytes}"
        )


@dataclass(frozen=True, slots=True)
class Selection:
    """The SQL that maps a log onto the request columns.

    It gives one row for each row of the log, in order. Request columns not in `columns` are NULL.
    """

    columns: dict[str, str]  # request column: SQL expression
    source: str  # what follows FROM
    mapping: dict[str, str] = field(default_factory=dict)  # the columns chosen, to show the user
    warnings: tuple[str, ...] = ()
    # Maps each warning about unusable values to the SQL condition for the rows that it applies to.
    unusable: dict[str, str] = field(default_factory=dict)
    # For each file, statistics of the whole file, from which `mapping` was chosen. See
    # `Batch.earlier`.
    surveys: Sequence[Mapping[str, int]] = ()
    broken: int = 0  # rows of a single file that `source` lacks because they could not be parsed
    first_bad_line: int | None = None
    has_lines: bool = True  # each row of `source` is a line of the file


@dataclass(slots=True)
class Reading:
    """The result of reading a file. Each row counts once: as a record, as used, or as left out."""

    # Each is a `Request`, or anything that the adapter's `join` turns into requests.
    records: list[Any] = field(default_factory=list)
    listings: dict[str, "Listing"] = field(default_factory=dict)  # those that the requests name
    used: int = 0  # rows that add information to a request, such as its skill
    left_out: Counter[str] = field(default_factory=Counter)
    first_bad_line: int | None = None
    problem: str | None = None  # a warning: the cause and the next step, with no full stop
    mapping: dict[str, str] = field(default_factory=dict)
    is_cut_off: bool = False  # the rest of the file could not be read
    # Whether any of the file is from the project; None if it was not filtered by project.
    is_in_project: bool | None = None

    def count_broken(self, line: int) -> None:
        self.left_out[BROKEN] += 1
        self.first_bad_line = self.first_bad_line or line
        refuse_many_broken(self.left_out[BROKEN])

    def objects_in(self, content: Content) -> Iterator[dict[str, Any]]:
        """The file's JSON lines. Broken ones are counted here; the caller counts the rest."""
        for number, value in json_objects(content.path):
            if value is None:
                self.count_broken(number)
            else:
                yield value


@dataclass(frozen=True, slots=True)
class TableAdapter:
    """A format with a row for each request, which DuckDB reads."""

    name: str
    recognises: Callable[[Content], bool]
    select: Callable[[Batch], Selection]
    # Lines are independent, so lines appended later can be read without the earlier ones.
    line_by_line: bool = False
    # Returns the header that must be put before appended lines so that they can be read.
    header: Callable[[Content, ReadOptions], bytes] | None = None
    # Small files with equal layouts are read in one batch. A file whose layout is None is read
    # alone.
    layout: Callable[[Content, ReadOptions], Hashable] | None = None


def any_layout(content: Content, options: ReadOptions) -> bool:
    return True


@dataclass(frozen=True, slots=True)
class EventAdapter:
    """A format in which a request is spread over several rows, which Python puts together."""

    name: str
    recognises: Callable[[Content], bool]
    read: Callable[[Content, ReadOptions], Reading]
    # For turns that span files. It is called with the readings of all files whose adapters have
    # this same function, and completes them in place.
    join: Callable[[list[Reading], ReadOptions], None] | None = None


Adapter = TableAdapter | EventAdapter
