"""The account of what was read: every row is a request, was used for one, or has a reason."""

import difflib
from typing import Any

from rich.console import Console

from authoring.project.workspace import Workspace
from authoring.reports.layout import Align, print_heading, print_rows
from authoring.terminal import plural, visible
from miner.evidence.records import Source
from miner.store.window import day_name

Report = dict[str, Any]


def build_source_report(workspace: Workspace) -> Report:
    """In the shape of `--json`."""
    traffic, skills = workspace.traffic(), workspace.skill_names
    unknown = [
        {
            "route": route,
            "requests": int(traffic.rows.requests[traffic.rows_of(route)].sum()),
            "nearest": next(iter(difflib.get_close_matches(route, skills, n=1)), None),
        }
        for route in traffic.routes
        if route is not None and route not in skills
    ]
    return {
        "rows": sum(source.rows for source in traffic.sources),
        "requests": traffic.requests,
        "used": sum(source.used for source in traffic.sources),
        "left_out": traffic.left_out,
        "sources": [_source(source, workspace) for source in traffic.sources],
        "unknown_routes": sorted(
            (route for route in unknown if route["requests"]), key=_most_requests_first
        ),
    }


def _most_requests_first(route: Report) -> int:
    return -int(route["requests"])


def _source(source: Source, workspace: Workspace) -> Report:
    return {
        "path": workspace.show_path(source.path),
        "format": source.format,
        "mapping": source.mapping,
        "first_day": day_name(source.first_time) if source.first_time else None,
        "last_day": day_name(source.last_time) if source.last_time else None,
        "rows": source.rows,
        "requests": source.requests,
        "request_rows": source.request_rows,
        "used": source.used,
        "left_out": source.left_out,
        "first_bad_line": source.first_bad_line,
        "problem": source.problem,
    }


def print_source_report(console: Console, report: Report, limit: int) -> None:
    sources = sorted(report["sources"], key=lambda s: not (s["problem"] or s["first_bad_line"]))
    for source in sources[:limit]:
        console.print(
            f"{visible(source['path'])} ({source['format']})", style="bold", soft_wrap=True
        )
        print_rows(console, [("", "left"), ("", "left")], _facts(source))
    if len(sources) > limit:
        console.print(f"and {len(sources) - limit:,} more; --limit or --json shows them")
    if len(sources) > 1:
        print_heading(console, f"All {plural(len(sources), 'source')}")
        total = report | {"request_rows": sum(source["request_rows"] for source in sources)}
        print_rows(console, [("", "left"), ("", "left")], _account(total))
    if report["unknown_routes"]:
        print_heading(console, "Routes that match no skill in the catalog")
        rows = [
            (visible(route["route"]), f"{route['requests']:,}", visible(route["nearest"] or ""))
            for route in report["unknown_routes"]
        ]
        columns: list[tuple[str, Align]] = [
            ("route", "left"),
            ("requests", "right"),
            ("nearest skill", "left"),
        ]
        print_rows(console, columns, rows, limit)
        console.print("Map a renamed skill under `aliases` in trigmine.yaml. If a name means")
        console.print("that no skill was chosen, pass it to --no-route.")


def _facts(source: Report) -> list[tuple[str, str]]:
    facts = []
    if source["problem"]:
        facts.append(("problem", visible(source["problem"])))
    if source["mapping"]:
        pairs = (f"{field}={column}" for field, column in source["mapping"].items())
        facts.append(("mapping", visible(", ".join(pairs))))
    if source["first_day"]:
        facts.append(("span", f"{source['first_day']} to {source['last_day']}"))
    facts += _account(source)
    if source["first_bad_line"]:
        facts.append(("first bad line", f"{source['first_bad_line']:,}"))
    return facts


def _account(counts: Report) -> list[tuple[str, str]]:
    requests = plural(counts["requests"], "request")
    if counts["request_rows"] != counts["requests"]:
        requests = f"{counts['request_rows']:,} (standing for {requests})"
    parts = [requests, *([f"{counts['used']:,} used"] if counts["used"] else [])]
    parts.append(f"{sum(counts['left_out'].values()):,} left out")
    account = [("rows", f"{counts['rows']:,} = {' + '.join(parts)}")]
    if counts["left_out"]:
        reasons = (f"{rows:,} {reason}" for reason, rows in counts["left_out"].items())
        account.append(("left out", ", ".join(reasons)))
    return account
