"""The tables of what has changed since an earlier report."""

from authoring.reports.model import BaselineChanges, Change, GapReport
from authoring.reports.sections import (
    TableColumn,
    TitledTable,
    misroute_text,
    route_name,
    share,
    top_of,
)

_SIDES: list[TableColumn] = [("before", "number"), ("now", "number")]


def tables(report: GapReport, limit: int, *, whole: bool = True) -> list[TitledTable]:
    """Unless `whole`, only the overall untested rate is given."""
    if not (changes := report.baseline):
        return []
    return [_counts(changes, limit), _rates(changes, report, limit, whole)]


def misroutes_note(changes: BaselineChanges) -> str:
    if changes.misrouted.before is None:
        return "The baseline does not say which misroutes were confirmed."
    if not changes.counted_corrections:
        return "An earlier trigmine wrote the baseline, and left out users' corrections."
    return ""


def _counts(changes: BaselineChanges, limit: int) -> TitledTable:
    def row(name: str, before: int | None, after: int) -> tuple[str, str, str]:
        return name, "unknown" if before is None else f"{before:,}", f"{after:,}"

    total, used = changes.misrouted, "uses of" if changes.usage_counts == "uses" else "requests to"
    pairs, skills = changes.misroutes[:limit], changes.usage[:limit]
    rows = [
        row("confirmed misroutes", total.before, total.after),
        *(row(misroute_text(c.route, c.belongs), c.before, c.after) for c in pairs),
        *(row(f"{used} {c.skill}", c.before, c.after) for c in skills),
    ]
    shown = top_of(len(pairs) + len(skills), len(changes.misroutes) + len(changes.usage), "change")
    notes = ["" if skills else "Usage has not changed.", misroutes_note(changes)]
    return TitledTable(
        f"Since the baseline{shown}", [("", "foreign"), *_SIDES], rows, " ".join(notes).strip()
    )


def _rates(changes: BaselineChanges, report: GapReport, limit: int, whole: bool) -> TitledTable:
    def row(name: str, change: Change) -> tuple[str, ...]:
        return name, share(change.before), share(change.after), change.text

    rows = [row("all requests", changes.all)]
    if whole and not report.skill:
        rows.append(row("with a route", changes.routed))
    if whole:
        rows.append(row("recurring", changes.recurring))
    moved = changes.routes if whole and not report.skill else ()
    rows += [row(route_name(name), change) for name, change in moved[:limit]]
    title = f"Untested rate since the baseline{top_of(limit, len(moved), 'route')}"
    return TitledTable(title, [("", "foreign"), *_SIDES, ("change", "words")], rows)
