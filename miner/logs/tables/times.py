"""SQL that reads a time, in any usual spelling, as epoch nanoseconds."""

from miner.logs.sql import literal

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


def shows_order(text: str, order: str) -> str:
    """A test for the dates that can be read in this order only."""
    day, month = (1, 2) if order == DAY_FIRST else (2, 1)
    return f"{_part(text, day)} BETWEEN 13 AND 31 AND {_part(text, month)} <= 12"


def is_ambiguous(text: str) -> str:
    first, second = _part(text, 1), _part(text, 2)
    return f"coalesce({first} <= 12 AND {second} <= 12 AND {first} <> {second}, false)"


def _part(text: str, group: int) -> str:
    return f"try_cast(regexp_extract({text}, '{_EITHER_ORDER}', {group}) AS INTEGER)"


def on_date(text: str, date: str) -> str:
    """The text, after the date if it is only a time of day."""
    is_clock = rf"regexp_matches({text}, '^ *\d\d?:\d\d')"
    return f"if({is_clock}, concat(trim({date}), ' ', trim({text})), {text})"


def with_nanoseconds(rows: str, text: str, order: str | None) -> str:
    """`rows` and a column `nanoseconds`. With no `order`, a date that needs one is NULL."""
    numeric = ["%m %d", "%d %m"] if order == MONTH_FIRST else ["%d %m", "%m %d"]
    spelled = rf"regexp_replace(regexp_replace({text}, '\pZ+', ' ', 'g'), '{_WEEKDAY}', '')"
    if order is None:
        spelled = f"if({is_ambiguous(text)}, NULL, {spelled})"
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
                  regexp_extract({spelled}, {literal(_CLOCK)}, {parts}) END AS clock
              FROM (SELECT *, CASE WHEN regexp_full_match({text}, '{_ISO}') THEN {_from_iso(text)}
                        ELSE {_from_number(text)} END AS plain FROM {rows})))"""


def _from_iso(text: str) -> str:
    return f"try(epoch_ns(try_cast({text} AS TIMESTAMPTZ_NS)))"


def _from_number(text: str) -> str:
    """The size tells the unit: each covers the years 1973 to 2128 in a range of its own."""
    size = f"try_cast(replace({text}, ',', '.') AS DOUBLE)"
    exact = f"try_cast(replace({text}, ',', '.') AS DECIMAL(29, 9))"
    epochs = " ".join(
        f"WHEN {size} BETWEEN 1e{8 + digits} AND 5e{9 + digits} "
        f"THEN try(({exact} * {10 ** (9 - digits)})::BIGINT)"
        for digits in (0, 3, 6, 9)
    )
    # Spreadsheets count days, and reach 1970 at 25569.
    return f"""CASE {epochs}
        WHEN {size} BETWEEN 30000 AND 80000
            THEN round(({size} - 25569) * 86400)::BIGINT * 1000000000
        WHEN strlen({text}) IN (8, 14, 15, 16) THEN try(epoch_ns(try_strptime({text},
            ['%Y%m%d', '%Y%m%d%H%M%S', '%Y%m%dT%H%M%S', '%Y%m%dT%H%M%SZ']))) END"""
