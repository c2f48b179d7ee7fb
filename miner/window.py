"""Time windows and ISO weeks, all in UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from miner.errors import TrigmineError

DAY_NS = 86_400 * 10**9
# Week 0 starts on the Monday before the epoch.
WEEK_SQL = f'(("time" // {DAY_NS} + 3) // 7)'
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST_NS = 2**63 - 1
_UNITS_NS = {"h": DAY_NS // 24, "d": DAY_NS, "w": 7 * DAY_NS}


def epoch_ns(moment: datetime) -> int:
    """Nanoseconds since the epoch. A datetime with no time zone is taken as UTC."""
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
    return elapsed // timedelta(microseconds=1) * 1000


def week_name(week: int) -> str:
    year, number, _ = (_EPOCH + timedelta(days=7 * week - 3)).isocalendar()
    return f"{year}-W{number:02d}"


def day_name(time_ns: int) -> str:
    return (_EPOCH + timedelta(days=time_ns // DAY_NS)).date().isoformat()


@dataclass(frozen=True, slots=True)
class Bound:
    offset_ns: int
    from_newest: bool = False

    def at(self, newest_ns: int) -> int:
        return max(0, min(_LATEST_NS, self.offset_ns + (newest_ns if self.from_newest else 0)))


def parse_window(since: str | None, until: str | None) -> tuple[Bound | None, Bound | None]:
    """The first moment inside the window, and the first after it."""
    start = parse_bound("--since", since, ending=False) if since else None
    end = parse_bound("--until", until, ending=True) if until else None
    if start and end and start.from_newest == end.from_newest and start.offset_ns >= end.offset_ns:
        raise TrigmineError(f"--since {since} is after --until {until}. Swap them, or drop one.")
    return start, end


def parse_bound(option: str, text: str, *, ending: bool) -> Bound:
    """A day or a week given as the end is part of the window."""
    text = text.strip()
    if back := re.fullmatch(r"(\d{1,9})([hdw])", text):
        return Bound(ending - int(back[1]) * _UNITS_NS[back[2]], from_newest=True)
    try:
        if week := re.fullmatch(r"(\d{4})-?[Ww](\d\d?)", text):
            monday = date.fromisocalendar(int(week[1]), int(week[2]), 1)
            moment, length = datetime.fromisoformat(monday.isoformat()), 7 * DAY_NS
        else:
            moment, length = datetime.fromisoformat(text), DAY_NS if len(text) <= 10 else 1
    except ValueError as error:
        raise TrigmineError(
            f"{option} {text!r} is not a time. Give a date (2026-05-01), a week (2026-W18), "
            "or a span back from the newest request (30d)."
        ) from error
    return Bound(epoch_ns(moment) + (length if ending else 0))
