"""The gap report for a pull request or a job summary."""

import re

from authoring.reports import finding_sections, rate_sections, sections
from authoring.reports.baseline import Comparison
from authoring.reports.model import BEST_PICKS, GapReport
from authoring.reports.sections import Section
from authoring.terminal import rate_text, visible


def gaps_as_markdown(report: GapReport, limit: int, comparison: Comparison | None = None) -> str:
    scope = f" of {_code(report.skill)}" if report.skill else ""
    mark = sections.few(report.routes[0]) if report.skill else ""
    facts = [f"- {label}: {value}" for label, value in rate_sections.headline_facts(report)]
    blocks = [
        f"## Untested trigger rate{scope}: {rate_text(report.rates.all)}{mark}",
        "\n".join(facts) if report.rates.all.requests else rate_sections.no_data(report),
    ]
    for section in [
        *([_start(report, limit)] if report.start else []),
        *([rate_sections.changes(comparison, report, limit)] if comparison else []),
        *rate_sections.overview(report, limit),
        *finding_sections.details(report, limit),
    ]:
        blocks += [f"### {section.title}", _table(section), section.note]
    if report.left_out:
        blocks.append(rate_sections.left_out(report))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _start(report: GapReport, limit: int) -> Section:
    return Section(
        "Where to start",
        [
            ("run", "foreign"),
            ("untested", "number"),
            ("likely mistakes", "number"),
            (f"the best {BEST_PICKS} picks cover", "number"),
        ],
        [
            (
                route.command or "",
                rate_text(route.rates.all) + sections.few(route),
                f"{route.likely_mistakes:,}",
                f"{route.best_picks_cover:,}",
            )
            for route in report.start[:limit]
        ],
    )


def _table(section: Section) -> str:
    if not section.rows:
        return ""
    titles, kinds = zip(*section.columns, strict=True)
    rows = [
        titles,
        ["--:" if kind == "number" else "---" for kind in kinds],
        *(
            [_code(c) if c and kind == "foreign" else c for c, kind in zip(row, kinds, strict=True)]
            for row in section.rows
        ),
    ]
    # A bar ends a cell even inside a code span.
    escaped = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def _code(text: str) -> str:
    """GitHub finds mentions, references and links after unescaping, but never inside code."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{visible(text)}{padding}{fence}"
