"""The report for a person. Lines are never wrapped, so that any terminal gets the same bytes."""

from collections.abc import Iterator

from authoring.runner.report import Record, counts_text, explain, score_lines, skills_of
from authoring.terminal import plural

_MOST_NAMED = 10


def report_lines(report: Record, *, list_passes: bool) -> Iterator[str]:
    for router in report["routers"]:
        yield f"Router: {router['router']}"
        yield ""
        skills = skills_of(report, router)
        for skill in skills:
            yield from _skill_lines(skill, list_passes)
        yield ""
        yield from _summary(router, skills)
        yield ""
    if names := report["without_fixture"]:
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        yield f"No fixture, so not run: {', '.join(names[:_MOST_NAMED])}{more}."
    yield "Passed." if report["passed"] else "Failed."


def _skill_lines(skill: Record, list_passes: bool) -> Iterator[str]:
    rows = skill["rows"]
    status = "PASS" if skill["passed"] else "UNTESTED"
    if skill["failed"]:
        status = "FAIL" if skill["is_production"] else "WARN"
    draft = "" if skill["is_production"] else " (draft)"
    passes = sum(row["passed"] for row in rows)
    counted = sum(row["verdict"] != "unavailable" for row in rows)
    tally = skill["error"] or f"{passes} of {plural(counted, 'phrase')} passed"
    yield f"{status} {skill['skill_id']}{draft}: {tally}"
    for row in rows:
        has_warning = row["passed"] and row["reason"]
        if list_passes or has_warning or not row["passed"]:
            label = "warning" if has_warning else row.get("status", row["verdict"])
            counts = counts_text(row)
            yield f'  {label:<7} "{row["phrase"]}"' + (counts and f" ({counts})")
        if (has_warning or row["failed"]) and "status" not in row:
            yield from (f"          {line}" for line in explain(skill, row))
    yield from (f"  {line}" for line in score_lines(skill))
    if "results_file" in skill:
        yield f"  results: {skill['results_file']}"


def _summary(router: Record, skills: list[Record]) -> Iterator[str]:
    counts = router["counts"]
    yield (
        f"{plural(sum(counts.values()), 'phrase')}: {counts['pass']:,} passed, "
        f"{counts['fail']:,} failed, {plural(counts['error'], 'error')}, "
        f"{counts['unknown']:,} unknown."
    )
    if broken := sum(bool(skill["error"]) for skill in skills):
        yield f"{plural(broken, 'fixture')} could not be run."
    if counts["unknown"]:
        yield "Unknown phrases are not in the logs. To test them, name a live router with --router."
    if late := router.get("unavailable"):
        yield (
            f"{plural(late, 'phrase')} unavailable and left out of the totals: every run timed "
            "out. Try a longer --timeout."
        )
    if cause := router.get("cli_error"):
        yield f"Stopped, so this run does not pass: {cause}"
    if not router["tested"]:
        yield "Nothing was tested, so this run does not pass."
