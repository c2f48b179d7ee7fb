"""The tables on the use of skills. All but the last open the gap report on an agent's logs."""

from authoring.catalog.sightings import WORDS
from authoring.reports.model import GapReport, RouteGaps, usage_figures
from authoring.reports.sections import TableColumn, TitledTable, route_name, top_of
from authoring.wording import abbreviated_list, percent, plural

_UNCOUNTED = {
    "other_project": "in other projects",
    "headless": "in headless runs",
    "hidden_skill": "that the telemetry does not name",
}


def reach(report: GapReport, skill: str = "") -> str:
    """The report's first line. `skill` is `report.skill`, escaped for the output format."""
    assert report.agent
    reached, requests = report.rates.routed.requests, plural(report.agent.requests, "request")
    return f"{reached:,} of {requests} reached {skill or 'a skill'}"


def period(report: GapReport) -> str:
    assert report.agent
    logs = report.agent
    if not logs.days:
        return "these logs, which have no dates"
    span = logs.first_day if logs.days == 1 else f"{logs.first_day} to {logs.last_day}"
    return f"{plural(logs.days, 'day')} ({span})"


def used_skills(report: GapReport) -> list[RouteGaps]:
    used = (route for route in report.routes if route.usage.total)
    return sorted(used, key=lambda route: (-route.usage.total, route.skill))


def unused_skills(report: GapReport) -> list[RouteGaps]:
    """The costliest first."""
    return sorted(report.never_fired, key=lambda route: -(route.listing_characters or 0))


def hidden_skills(report: GapReport) -> list[RouteGaps]:
    """The skills that the model does not see whole, first those that lost requests."""
    hidden = (route for route in report.routes if route.shown_now)
    return sorted(hidden, key=lambda r: (-r.lost, r.shown.absent, -r.usage.total, r.skill))


def last_used(route: RouteGaps) -> str:
    return usage_figures(route.usage)["last_used"] or "no date"


def usage(report: GapReport, limit: int) -> TitledTable:
    used = used_skills(report)
    counts: list[TableColumn] = [(t, "number") for t in ("chosen", "after a reply", "by name")]
    rows = [
        (
            route_name(route.skill),
            *(f"{n:,}" for n in (route.usage.chosen, route.usage.after_reply, route.usage.by_name)),
            last_used(route),
        )
        for route in used[:limit]
    ]
    skill: TableColumn = (f"skill{top_of(limit, len(used))}", "foreign")
    return TitledTable("", [skill, *counts, ("last used", "words")], rows)


def unused_title(report: GapReport) -> str:
    return f"Never used in {period(report)}: {plural(len(report.never_fired), 'skill')}"


def unused_note(report: GapReport) -> str:
    """What the unused skills cost, and the reasons to think twice before deleting them."""
    assert report.agent
    notes = []
    if characters := sum(route.listing_characters or 0 for route in report.never_fired):
        cost = plural(characters, "character")
        notes.append(
            f"They take {cost} of the listing."
            if report.agent.conversations
            else f"The logs hold no listing. Listed whole, they would take {cost}."
        )
    if missed := sum(bool(route.lost) for route in report.never_fired):
        notes.append(f"{missed:,} missed requests.")
    if places := [words for reason, words in _UNCOUNTED.items() if reason in report.left_out]:
        notes.append(f"Uses {' or '.join(places)} are not counted.")
    return " ".join(notes)


def never_used(report: GapReport, limit: int) -> TitledTable:
    names = [
        f"{route.skill} ({route.listing_characters or 0:,})" for route in unused_skills(report)
    ]
    rows = [(abbreviated_list(names, limit),)] if names else []
    return TitledTable(
        unused_title(report), [("", "foreign")], rows, unused_note(report) * len(rows)
    )


def shown_text(route: RouteGaps) -> str:
    """As in `cut in 8, name only in 2 of 12 conversations`."""
    counts = [(WORDS[kind], getattr(route.shown, kind)) for kind in WORDS if kind != "whole"]
    listed = ", ".join(f"{words} in {count:,}" for words, count in counts if count)
    return f"{listed} of {plural(route.shown.total, 'conversation')}"


def hidden_title(report: GapReport, limit: int) -> str:
    return (
        f"Descriptions that the model does not see whole{top_of(limit, len(hidden_skills(report)))}"
    )


def not_shown_whole(report: GapReport, limit: int) -> TitledTable:
    assert report.agent
    rows = []
    for route in hidden_skills(report)[:limit]:
        left = f", to {route.shown_now.quote}" if route.shown_now and route.shown_now.text else ""
        rows.append((route_name(route.skill), shown_text(route) + left))
    columns: list[TableColumn] = [("", "foreign"), ("", "foreign")]
    return TitledTable(hidden_title(report, limit), columns, rows, " ".join(report.agent.advice))


def listing_counts(report: GapReport, limit: int) -> TitledTable:
    """The whole report's table, which also has the skills that were cut only in the past."""
    routes = [
        r for r in report.routes if r.shown.whole < r.shown.total and r.fixture != "not in catalog"
    ]
    routes.sort(key=lambda route: (not route.shown_now, route.shown.whole, route.skill))
    columns: list[TableColumn] = [(words, "number") for words in WORDS.values()]
    return TitledTable(
        f"Conversations, by what their listing held of a skill{top_of(limit, len(routes))}",
        [("skill", "foreign"), *columns],
        [
            (route_name(route.skill), *(f"{getattr(route.shown, kind):,}" for kind in WORDS))
            for route in routes[:limit]
        ],
    )


def fewer_rows(limit: int) -> int:
    """The rows for a list that shares one screen with the usage table."""
    return max(limit - 3, 1)


def opening_tables(report: GapReport, limit: int, *, whole: bool) -> list[TitledTable]:
    """What follows `reach`. Unless `whole`, it leaves room on the screen for the misroutes."""
    if whole:
        every = max(len(report.never_fired), 1)  # a list to delete from is of use only whole
        tables = [usage(report, max(len(report.routes), 1)), never_used(report, every)]
        tables += [not_shown_whole(report, limit), listing_counts(report, limit)]
    else:
        few = fewer_rows(limit)
        tables = [usage(report, limit), never_used(report, few), not_shown_whole(report, 1)]
    return [table for table in tables if table.rows]


def new_description(report: GapReport) -> TitledTable:
    """Empty unless the report is about a skill whose description `improve` applied."""
    if not (change := report.new_description):
        return TitledTable("", (), ())
    periods = (("before", change.before), ("since", change.since))
    rows = [
        (name, f"{use.requests:,}", f"{use.reached:,}", percent(use.reached / use.requests))
        for name, use in periods
        if use.requests
    ]
    note = (
        "An observation, and no proof: what people ask changes too, and more use may be wrong use."
    )
    if not change.since.requests:
        note = "These logs have no request that is dated since."
    columns: list[TableColumn] = [("", "words")]
    columns += ((title, "number") for title in ("requests", "reached it", "share"))
    return TitledTable(f"Use around the new description of {change.day}", columns, rows, note)
