"""Maps a table of any format onto the request columns."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from miner.logs import times
from miner.logs.adapter import NOT_FROM_USER, PAYLOAD, ROUTE_SEPARATOR, Batch, Selection, shared
from miner.logs.conversation import INVOKED_BY_NAME
from miner.logs.sql import literal
from miner.logs.tables.columns import FIELDS, Column, choose_columns, mapped_column, speaker_column

_CONFIDENCES = ("confidence", "runner_up_confidence")
_MAX_COUNT = 10**12
_PEOPLE = ("user", "human", "customer", "visitor", "client", "inbound", "incoming", "in")
_MACHINES = (
    *("bot", "chatbot", "assistant", "agent", "ai", "model", "system", "tool", "action"),
    *("outbound", "outgoing", "out"),
)
_ROUTE_NAMES = ("name", "skill_name", "skill", "intent", "route", "label", "displayName")
_ROUTE_SCORES = ("confidence", "score", "similarity_score")


@dataclass(frozen=True, slots=True)
class Table:
    source: str  # what follows FROM; see `Batch.place`
    names: Collection[str]
    text: Callable[[str, tuple[str, ...]], str]  # SQL for a column, or a path inside it, as text
    reason: Callable[[dict[str, Column]], str] = lambda chosen: "NULL"  # SQL


def pointer(steps: tuple[str, ...]) -> str:
    """A JSON pointer, as an SQL literal. Unlike a JSONPath it can name any key."""
    return literal("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))


def _text_of(table: Table, column: Column) -> str:
    return f"coalesce({', '.join(table.text(name, column.inside) for name in column.spellings)})"


def select_table(table: Table, batch: Batch) -> Selection:
    surveys = [Counter(batch.earlier) for _ in batch.contents]
    own_names, table = table.names, _with_folder_columns(table, batch)
    mapped = _mapped_columns(table, batch, surveys)
    folders = {*table.names} - {*own_names}
    chosen, warnings = choose_columns(own_names, folders, mapped, batch.options)
    speaker = speaker_column(own_names)
    _stage(table, batch, chosen, speaker)
    _survey_values(batch, surveys)

    mapping = {field: column.name for field, column in chosen.items()}
    out_of_100, order = shared([(s["over 1"] > s["under 1"], _date_order(s)) for s in surveys])
    if out_of_100:
        mapping["confidence"] += " (0 to 100)"
    if order:
        mapping["time"] += f" ({order})"

    # A speaker column must name both people and machines. Otherwise it is about something else,
    # such as the kind of route.
    is_conversation = shared([bool(s["people"] and s["machines"]) for s in surveys])
    if speaker and is_conversation:
        mapping["speaker"] = speaker.name

    columns = {field: f'"{field}"' for field in ("phrase", "user", "tenant", "persona", "id")}
    columns |= {f: _confidence(f, out_of_100=out_of_100) for f in _CONFIDENCES}
    columns |= {
        "reason": f"""coalesce(reason, CASE
            WHEN {is_conversation} AND speaker IN {_MACHINES} THEN '{NOT_FROM_USER}'
            WHEN "count" IS NOT NULL AND whole_count IS NULL THEN 'bad_count'
            WHEN whole_count = 0 THEN 'zero_count'
            WHEN prefix(phrase, '/') AND (regexp_full_match(phrase, {literal(PAYLOAD)})
                OR split_part(phrase, ' ', 1) = '/' || route) THEN '{INVOKED_BY_NAME}' END)""",
        "routes": _routes("route"),
        "runner_up": "runner_up",
        "time": "nanoseconds",
        "weight": "whole_count",
    }
    if "id" not in mapped and mapping.get("id", "").strip().casefold() == "id":
        # A column named just `id` is often a row number, which restarts in each export and in each
        # part of a concatenated file.
        paths = [ascii(str(content.original)) for content in batch.contents]
        columns["id"] = f"id || {batch.each(paths)} || phrase"
    counted = f"""(SELECT *, {_count('"count"')} AS whole_count FROM staged)"""
    source = times.with_nanoseconds(counted, '"time"', order)
    return Selection(columns, source, mapping, warnings, _unusable(columns, order), surveys)


def _with_folder_columns(table: Table, batch: Batch) -> Table:
    """Adds the partition columns. A column in the file overrides a partition of the same name."""
    folders = {
        name: value
        for name, value in batch.folder_columns().items()
        if not mapped_column(name, table.names)
    }

    def text(name: str, inside: tuple[str, ...]) -> str:
        return folders.get(name) or table.text(name, inside)

    def reason(chosen: dict[str, Column]) -> str:
        return "NULL" if chosen["phrase"].spellings[0] in folders else table.reason(chosen)

    return replace(table, names=[*table.names, *folders], text=text, reason=reason)


def _mapped_columns(table: Table, batch: Batch, surveys: list[Counter[str]]) -> dict[str, Column]:
    mapped = {}
    for field, path in batch.options.mapping:
        column = mapped_column(path, table.names) if field in FIELDS else None
        if column and column.inside:
            found = (
                f"SELECT {batch.place} FROM {table.source} WHERE {_text_of(table, column)} <> ''"
            )
            found += " GROUP BY ALL" if len(surveys) > 1 else " LIMIT 1"
            for (index,) in batch.db.execute(found).fetchall():
                surveys[index][f"path {path}"] = 1
        if column and (not column.inside or shared([s[f"path {path}"] for s in surveys])):
            mapped[field] = column
    return mapped


def _date_order(survey: Counter[str]) -> str | None:
    orders = [order for order in (times.DAY_FIRST, times.MONTH_FIRST) if survey[order]]
    return orders[0] if len(orders) == 1 else None


def _separate_date_column(time: Column | None, table: Table) -> Column | None:
    """Spreadsheets often keep the date in one column and the time of day in another."""
    dates = filter(None, (mapped_column(name, table.names) for name in ("date", "day")))
    return next((date for date in dates if time and date != time), None)


def _stage(table: Table, batch: Batch, chosen: dict[str, Column], speaker: Column | None) -> None:
    """Loads the chosen columns into the temporary table `staged`, in one scan of the file.

    They are staged because how a value is parsed depends on the rest of its column.
    """
    cells = {field: _text_of(table, column) for field, column in chosen.items()}
    if date := _separate_date_column(chosen.get("time"), table):
        cells["time"] = times.on_date(cells["time"], _text_of(table, date))
    if "confidence" not in cells:
        inside = ", ".join(f"{_as_json(cells['route'])} ->> '{key}'" for key in _ROUTE_SCORES)
        cells["confidence"] = (
            f"CASE WHEN prefix({cells['route']}, '{{') THEN coalesce({inside}) END"
        )
    said_by = f"lower(trim({_text_of(table, speaker)}))" if speaker else "NULL::VARCHAR"
    texts = ", ".join(f'{cells.get(f, "NULL")}::VARCHAR AS "{f}"' for f in FIELDS)
    tidied = ", ".join(
        f"""{_null_if_empty(f'"{f}"')} AS "{f}" """ for f in chosen if f not in ("phrase", "route")
    )
    batch.db.execute(f"""
        CREATE OR REPLACE TEMP TABLE staged AS
        SELECT * REPLACE (trim(route) AS route, {tidied})
        FROM (SELECT ({table.reason(chosen)})::VARCHAR AS reason, {batch.place} AS file_index,
              {said_by} AS speaker, {texts} FROM {table.source})""")


def _survey_values(batch: Batch, surveys: list[Counter[str]]) -> None:
    bare = f"if(suffix(confidence, '%'), NULL, {_number('confidence')})"
    conditions = {
        "over 1": f"{bare} > 1 AND {bare} <= 100",
        "under 1": f"{bare} > 0 AND {bare} <= 1",
        "people": f"speaker IN {_PEOPLE}",
        "machines": f"speaker IN {_MACHINES}",
        times.DAY_FIRST: times.requires_order('"time"', times.DAY_FIRST),
        times.MONTH_FIRST: times.requires_order('"time"', times.MONTH_FIRST),
    }
    counts = ", ".join(f"count(*) FILTER ({condition})" for condition in conditions.values())
    tallies = f"SELECT file_index, {counts} FROM staged WHERE reason IS NULL GROUP BY file_index"
    for index, *found in batch.db.execute(tallies).fetchall():
        surveys[index].update(dict(zip(conditions, found, strict=True)))


def _unusable(columns: dict[str, str], order: str | None) -> dict[str, str]:
    ambiguous = "false" if order else times.is_ambiguous('"time"')
    no_time = """"time" IS NOT NULL AND nanoseconds IS NULL"""
    return {
        "the confidence is not on the column's scale and was ignored. Write 0.87 or 87%": (
            " OR ".join(
                f"{f} IS NOT NULL AND NOT coalesce({columns[f]} BETWEEN 0 AND 1, false)"
                for f in _CONFIDENCES
            )
        ),
        "the date could be day/month or month/day and was ignored. Write dates as 2026-05-04": (
            f"{no_time} AND {ambiguous}"
        ),
        "the time could not be read and was ignored. Write times as 2026-05-04T09:00:00Z": (
            f"{no_time} AND NOT {ambiguous}"
        ),
    }


def _null_if_empty(text: str) -> str:
    """SQL for the trimmed text; NULL for the placeholders that exports write in an empty cell."""
    bare = f"trim({text}, ' ' || chr(9) || chr(160))"
    empty = r"'', '-', 'null', 'none', 'nan', 'nat', 'na', 'n/a', '#n/a', '\n'"
    return f"if(lower({bare}) IN ({empty}), NULL, {bare})"


def _as_json(text: str) -> str:
    from_python = f"replace(replace({text}, '''', '\"'), ': None', ': null')"
    return f"coalesce(try_cast({text} AS JSON), try_cast({from_python} AS JSON))"


def _routes(text: str) -> str:
    """SQL for the routes in a cell, joined by ROUTE_SEPARATOR.

    The cell holds a name, an object with a name, or a list of either, in JSON or Python syntax.
    """
    as_json = _as_json(text)
    named = ", ".join(f"one ->> '{key}'" for key in _ROUTE_NAMES)
    scores = ", ".join(f"one ->> '{key}'" for key in _ROUTE_SCORES)
    # An object whose name is null, or that holds at most a score, means no route.
    name = f"""CASE WHEN json_type(one) <> 'OBJECT' THEN one ->> '$'
        WHEN list_has_any(json_keys(one), {list(_ROUTE_NAMES)}) THEN coalesce({named})
        WHEN list_count(one ->> '$.*') > list_count([{scores}]) THEN one::VARCHAR END"""

    def joined(values: str) -> str:
        names = f"list_transform({values}, lambda one: {name})"
        return f"array_to_string({names}, chr({ord(ROUTE_SEPARATOR)}))"

    return f"""CASE WHEN {text}[1] NOT IN ('[', '{{') THEN {text}
        WHEN {as_json} IS NULL THEN {text}
        WHEN {text}[1] = '[' THEN {joined(f"json_extract({as_json}, '$[*]')")}
        ELSE {joined(f"[{as_json}]")} END"""


def _number(text: str) -> str:
    characters = "０１２３４５６７８９．,% \u00a0\u202f"
    digits = f"translate({text}, '{characters}', '0123456789..')"
    return f"coalesce(try_cast({text} AS DOUBLE), try_cast({digits} AS DOUBLE))"


def _confidence(text: str, *, out_of_100: bool) -> str:
    value = _number(text)
    return f"if({out_of_100} OR suffix({text}, '%'), round({value} / 100, 12), {value})"


def _count(text: str) -> str:
    """SQL for a whole number, else NULL. `1.000` could be one or a thousand, so it is NULL too."""
    return rf"""CASE
        WHEN regexp_full_match({text}, '[1-9]\d{{0,2}}\.\d{{3}}') THEN NULL
        WHEN regexp_full_match({text}, '[1-9]\d{{0,2}}([,.''\pZ]\d{{3}}){{1,3}}')
            THEN regexp_replace({text}, '\D', '', 'g')::BIGINT
        WHEN {_number(text)} BETWEEN 0 AND {_MAX_COUNT} AND {_number(text)} % 1 = 0
            THEN {_number(text)}::BIGINT END"""
