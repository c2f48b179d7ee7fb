"""Converts log times to epoch nanoseconds, in Python and in SQL.

The SQL accepts any common date format. The Python accepts only the formats that programs write; it
is needed because events are sorted by time while they are joined, before any SQL sees them.
"""

import re
from datetime import datetime

from miner.logs.sql import literal
from miner.window import epoch_ns

# An epoch's magnitude shows its unit: for the years 1973 to 2128, the units' ranges do not overlap.
# Each entry is (minimum, maximum, nanoseconds per unit).
_EPOCH_UNITS = tuple((10 ** (8 + n), 5 * 10 ** (9 + n), 10 ** (9 - n)) for n in (0, 3, 6, 9))
_EPOCH = re.compile(r"([0-9]{9,19})(?:\.([0-9]*))?")
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?)?"
_CLOCK = (
    r"(?i)^(?P<date>.*?)(?:(?:T|[ :]| at )(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?P<second>:\d\d(?:[.,]\d+)?)? ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT)? ?"
    r"(?P<zone>[+-]\d\d(?::?\d\d)?|[a-z]+/[a-z_/]+)?(?: UTC| \(.*\))?(?P<year> \d{4})?)?$"
)
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_NAMED_MONTHS = [
    order.format(month=month, year=year)
    for year in ("%y", "%Y")
    for month in ("%b", "%B")
    for order in ("%d {month} {year}", "{month} %d {year}")
]
# Two numbers and a year. With dots between them the day always comes first.
_EITHER_ORDER = r"^(\d{1,2})[/-](\d{1,2})[/-]\d{2}"
DAY_FIRST, MONTH_FIRST = "day first", "month first"


def nanoseconds(time: object) -> int | None:
    """Epoch nanoseconds from ISO 8601 text (UTC if it has no zone) or an epoch in any unit."""
    if not isinstance(time, str | int | float):
        return None
    if epoch := _EPOCH.fullmatch(str(time)):
        whole, billionths = int(epoch[1]), int((epoch[2] or "").ljust(9, "0")[:9])
        units = (unit for least, most, unit in _EPOCH_UNITS if least <= whole <= most)
        return next((whole * unit + billionths * unit // 10**9 for unit in units), None)
    try:
        count = epoch_ns(datetime.fromisoformat(str(time)))
    except ValueError:
        return None
    return count if 0 < count < 2**63 else None


def requires_order(text: str, order: str) -> str:
    """An SQL condition that holds for dates which are valid only in this day/month order."""
    day, month = (1, 2) if order == DAY_FIRST else (2, 1)
    return f"{_part(text, day)} BETWEEN 13 AND 31 AND {_part(text, month)} <= 12"


def is_ambiguous(text: str) -> str:
    first, second = _part(text, 1), _part(text, 2)
    return f"coalesce({first} <= 12 AND {second} <= 12 AND {first} <> {second}, false)"


def _part(text: str, group: int) -> str:
    return f"try_cast(regexp_extract({text}, '{_EITHER_ORDER}', {group}) AS INTEGER)"


def on_date(text: str, date: str) -> str:
    """SQL for `text`, with `date` prepended if `text` is only a time of day."""
    is_clock = rf"regexp_matches({text}, '^ *\d\d?:\d\d')"
    return f"if({is_clock}, concat(trim({date}), ' ', trim({text})), {text})"


def with_nanoseconds(rows: str, text: str, order: str | None) -> str:
    """SQL for `rows` plus a column `nanoseconds`. With no `order`, an ambiguous date is NULL."""
    numeric = ["%m %d", "%d %m"] if order == MONTH_FIRST else ["%d %m", "%m %d"]
    cleaned = rf"regexp_replace(regexp_replace({text}, '\pZ+', ' ', 'g'), '{_WEEKDAY}', '')"
    if order is None:
        cleaned = f"if({is_ambiguous(text)}, NULL, {cleaned})"
    parts = ["date", "hour", "minute", "second", "half", "zone", "year"]
    words = r"""trim(regexp_replace(regexp_replace(clock.date || clock.year,
        '(\d)(st|nd|rd|th)', '\1'), '[-/., 年月日]+', ' ', 'g'))"""
    others = [f"{pair} {year}" for year in ("%y", "%Y") for pair in numeric] + _NAMED_MONTHS
    day = rf"""CASE
        WHEN regexp_matches(clock.date, '^\d{{4}}') THEN try_strptime({words}, '%Y %m %d')
        WHEN regexp_matches(clock.date, '^\d+\.\d+\.')
            THEN try_strptime({words}, ['%d %m %y', '%d %m %Y'])
        ELSE try_strptime({words}, {others}) END"""
    hour = """CASE lower(clock.half) WHEN '' THEN coalesce(try_cast(clock.hour AS INTEGER), 0)
        ELSE try_cast(clock.hour AS INTEGER) % 12 + if(lower(clock.half) = 'pm', 12, 0) END"""
    iso = f"""({day})::DATE || ' ' || {hour} || ':' || lpad(clock.minute, 2, '0')
        || if(clock.second = '', ':00', replace(clock.second, ',', '.'))
        || if('/' IN clock.zone, ' ', '') || clock.zone"""
    return f"""(
        SELECT *, CASE WHEN clock IS NULL THEN plain ELSE {_from_iso(iso)} END AS nanoseconds
        FROM (SELECT *, CASE WHEN plain IS NULL THEN
                  regexp_extract({cleaned}, {literal(_CLOCK)}, {parts}) END AS clock
              FROM (SELECT *, CASE WHEN regexp_full_match({text}, '{_ISO}') THEN {_from_iso(text)}
                        ELSE {_from_number(text)} END AS plain FROM {rows})))"""


def _from_iso(text: str) -> str:
    return f"try(epoch_ns(try_cast({text} AS TIMESTAMPTZ_NS)))"


def _from_number(text: str) -> str:
    size = f"try_cast(replace({text}, ',', '.') AS DOUBLE)"
    exact = f"try_cast(replace({text}, ',', '.') AS DECIMAL(29, 9))"
    epochs = " ".join(
        f"WHEN {size} BETWEEN {float(least)} AND {float(most)} THEN try(({exact} * {unit})::BIGINT)"
        for least, most, unit in _EPOCH_UNITS
    )
    # Spreadsheets store dates as serial day numbers, in which 1970-01-01 is 25569.
    return f"""CASE {epochs}
        WHEN {size} BETWEEN 30000 AND 80000
            THEN round(({size} - 25569) * 86400)::BIGINT * 1000000000
        WHEN strlen({text}) IN (8, 14, 15, 16) THEN try(epoch_ns(try_strptime({text},
            ['%Y%m%d', '%Y%m%d%H%M%S', '%Y%m%dT%H%M%S', '%Y%m%dT%H%M%SZ']))) END"""
