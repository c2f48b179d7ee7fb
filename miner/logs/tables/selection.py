"""From a table of any format to the request columns."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from miner.logs.adapter import Selection
from miner.logs.content import Content
from miner.logs.sql import literal
from miner.logs.tables import times, values
from miner.logs.tables.columns import FIELDS, Column, choose_columns, mapped_column
from miner.query import ReadOptions
from miner.store.database import Database

_CONFIDENCES = ("confidence", "runner_up_confidence")


@dataclass(frozen=True, slots=True)
class Table:
    source: str  # what follows FROM
    names: Collection[str]
    text: Callable[[str, tuple[str, ...]], str]  # SQL for a column, or a path inside it, as text
    reason: Callable[[dict[str, Column]], str] = lambda chosen: "NULL"  # SQL


def pointer(steps: tuple[str, ...]) -> str:
    """A JSON pointer, as an SQL literal. Unlike a JSONPath it can name any key."""
    return literal("".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps))


def text_of(table: Table, column: Column) -> str:
    return f"coalesce({', '.join(table.text(name, column.inside) for name in column.spellings)})"


def select_table(table: Table, content: Content, options: ReadOptions) -> Selection:
    db, survey = content.db, Counter(content.earlier)
    mapped = _mapped_columns(db, table, options, survey)
    chosen, warnings = choose_columns(table.names, mapped, options)
    date = _date_beside(chosen.get("time"), table)
    _stage(db, table, chosen, date)
    survey.update(_survey_values(db))

    mapping = {field: column.name for field, column in chosen.items()}
    out_of_100 = survey["over 1"] > survey["under 1"]
    if out_of_100:
        mapping["confidence"] += " (0 to 100)"
    orders = [order for order in (times.DAY_FIRST, times.MONTH_FIRST) if survey[order]]
    order = orders[0] if len(orders) == 1 else None
    if order:
        mapping["time"] += f" ({order})"

    columns = {field: f'"{field}"' for field in ("phrase", "user", "tenant", "persona", "id")}
    columns |= {f: values.confidence(f, out_of_100=out_of_100) for f in _CONFIDENCES}
    columns |= {
        "reason": """coalesce(reason, CASE WHEN "count" IS NOT NULL AND whole_count IS NULL
            THEN 'bad_count' WHEN whole_count = 0 THEN 'zero_count' END)""",
        "routes": values.routes("route"),
        "runner_up": "runner_up",
        "time": "nanoseconds",
        "weight": "whole_count",
    }
    if "id" not in mapped and mapping.get("id", "").strip().casefold() == "id":
        # Often a row number, which starts again in each export and in each part of a joined one.
        columns["id"] = f"id || {literal(ascii(str(content.original)))} || phrase"
    counted = f"""(SELECT *, {values.count('"count"')} AS whole_count FROM staged)"""
    source = times.with_nanoseconds(counted, '"time"', order)
    return Selection(columns, source, mapping, warnings, _unusable(columns, order), dict(survey))


def _mapped_columns(
    db: Database, table: Table, options: ReadOptions, survey: Counter[str]
) -> dict[str, Column]:
    mapped = {}
    for field, path in options.mapping:
        column = mapped_column(path, table.names) if field in FIELDS else None
        if column and column.inside:
            found = f"SELECT 1 FROM {table.source} WHERE {text_of(table, column)} <> '' LIMIT 1"
            survey[f"path {path}"] += len(db.execute(found).fetchall())
        if column and (not column.inside or survey[f"path {path}"]):
            mapped[field] = column
    return mapped


def _date_beside(time: Column | None, table: Table) -> Column | None:
    """Spreadsheets often keep the date in one column and the time of day in another."""
    dates = filter(None, (mapped_column(name, table.names) for name in ("date", "day")))
    return next((date for date in dates if time and date != time), None)


def _stage(db: Database, table: Table, chosen: dict[str, Column], date: Column | None) -> None:
    """One scan of the file, since how a value is read depends on the rest of its column."""
    cells = {field: text_of(table, column) for field, column in chosen.items()}
    if date:
        cells["time"] = times.on_date(cells["time"], text_of(table, date))
    texts = ", ".join(f'{cells.get(f, "NULL")}::VARCHAR AS "{f}"' for f in FIELDS)
    tidied = ", ".join(
        f"""{values.filled(f'"{f}"')} AS "{f}" """ for f in chosen if f not in ("phrase", "route")
    )
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE staged AS
        SELECT * REPLACE (trim(route) AS route, {tidied})
        FROM (SELECT ({table.reason(chosen)})::VARCHAR AS reason, {texts} FROM {table.source})""")


def _survey_values(db: Database) -> dict[str, int]:
    bare = f"if(suffix(confidence, '%'), NULL, {values.number('confidence')})"
    tests = {
        "over 1": f"{bare} > 1 AND {bare} <= 100",
        "under 1": f"{bare} > 0 AND {bare} <= 1",
        times.DAY_FIRST: times.shows_order('"time"', times.DAY_FIRST),
        times.MONTH_FIRST: times.shows_order('"time"', times.MONTH_FIRST),
    }
    counts = ", ".join(f"count(*) FILTER ({test})" for test in tests.values())
    (found,) = db.execute(f"SELECT {counts} FROM staged WHERE reason IS NULL").fetchall()
    return dict(zip(tests, found, strict=True))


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
