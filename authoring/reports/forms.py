"""The gap report for other programs: CSV, Markdown and Prometheus."""

import re
from collections.abc import Iterable
from dataclasses import asdict, astuple

from authoring.reports import baseline_sections, guess_sections, sections, usage_sections
from authoring.reports.model import SOURCES, GapReport, RouteGaps, rate_figures, usage_figures
from authoring.reports.sections import TitledTable, route_name
from authoring.wording import visible
from miner.store.activity import Shown, Usage

# Some locales separate cells with semicolons, so a formula can also start after a semicolon.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")


def gaps_as_csv(report: GapReport) -> str:
    import pandas as pd  # slow to load, and the other formats do not need it

    ranks = {route.skill: rank for rank, route in enumerate(report.start, 1)}
    columns = [
        "skill",
        "fixture",
        "rank",
        *rate_figures(report.rates),
        "few_requests",
        "misrouted",
        "best_picks_cover",
        "routing_stable",
        *(f"phrases_{source}" for source in SOURCES),
        "largest_gap",
        "largest_gap_requests",
        "eval_sets",
        "scenarios",
        "lost",
        "taken",
        *usage_figures(Usage()),
        *(f"shown_{kind}" for kind in asdict(Shown())),
        "listing_characters",
    ]
    rows = [_row(route, ranks.get(route.skill)) for route in report.every_route]
    # Without dtype=object, a column with an empty cell would turn its counts into floats.
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    return table.to_csv(index=False, lineterminator="\n")


def _row(route: RouteGaps, rank: int | None) -> list[object]:
    gap = route.gaps[0] if route.gaps else None
    return [
        _text(route_name(route.skill)),
        route.fixture,
        rank,
        *rate_figures(route.rates).values(),
        route.few_requests,
        route.misrouted,
        route.best_picks_cover,
        route.stability and route.stability.stable,
        *(route.sources[source] for source in SOURCES),
        gap and _text(gap.phrase),
        gap and gap.requests,
        route.inventory and route.inventory.eval_sets,
        route.inventory and route.inventory.scenarios,
        route.lost,
        route.taken,
        *usage_figures(route.usage).values(),
        *astuple(route.shown),
        route.listing_characters,
    ]


def _text(text: str) -> str:
    return _FORMULA.sub(r"\1'", visible(text))


def gaps_as_markdown(report: GapReport, limit: int) -> str:
    skill = _code(report.skill) if report.skill else ""
    facts = [f"- {label}: {value}" for label, value in sections.headline_facts(report)]
    untested = [
        f"{'###' if report.agent else '##'} {sections.headline(report, skill)}",
        "\n".join(facts) if report.rates.all.requests else sections.no_data(report),
    ]
    error_rate = "**{}**, {}. {}".format(*sections.error_rate(report)) if report.accuracy else ""
    misroutes = _blocks([sections.misroutes(report, limit)] * sections.has_requests(report))
    misroutes += _blocks([usage_sections.new_description(report)])
    misroutes += _blocks([sections.signs(report, limit), guess_sections.worth_checking(report)])
    misroutes += _blocks(baseline_sections.tables(report, limit))
    if report.agent:
        usage = _blocks(usage_sections.opening_tables(report, limit, whole=True))
        blocks = [f"## {usage_sections.reach(report, skill)}", error_rate, *usage]
        blocks += [*misroutes, *untested]
    else:
        blocks = [*untested, error_rate, *misroutes]
    blocks += _blocks([*sections.tables(report, limit), *guess_sections.estimates(report)])
    if report.left_out:
        blocks.append(sections.left_out(report))
    if report.command:
        blocks.append(f"Next: {_code(report.command)}")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(tables: Iterable[TitledTable]) -> list[str]:
    shown = (table for table in tables if table.rows or table.note)
    return [block for t in shown for block in (t.title and f"### {t.title}", _table(t), t.note)]


def _table(section: TitledTable) -> str:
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
    # A `|` ends a cell even inside a code span.
    escaped = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def _code(text: str) -> str:
    """`text` as a code span. Escaping alone would not stop GitHub from linking @names or URLs."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{visible(text)}{padding}{fence}"


# Maps a key of the JSON report to the metric's name and help text.
_METRICS = {
    "untested_trigger_rate": ("untested_trigger_rate", "Share of requests that no fixture covers"),
    "routed_untested_rate": ("routed_untested_rate", "Untested share of requests with a route"),
    "recurring_untested_rate": ("recurring_untested_rate", "Untested share of recurring requests"),
    "requests": ("trigger_requests", "Requests in the window"),
    "untested": ("untested_trigger_requests", "Requests that no fixture covers"),
}


def gaps_as_prometheus(report: GapReport) -> str:
    by_skill = [(_labels(route.skill), rate_figures(route.rates)) for route in report.every_route]
    overall = rate_figures(report.rates)
    lines = []
    for key, (name, meaning) in _METRICS.items():
        if key != "routed_untested_rate":  # for one route it equals the untested rate
            samples = [(labels, figures[key]) for labels, figures in by_skill]
            lines += _gauge(name, f"{meaning}, by skill.", samples)
        # The total has its own metric name, so that a sum over skills does not include it.
        if report.skill is None:
            lines += _gauge(f"overall_{name}", f"{meaning}.", [("", overall[key])])
    return "".join(f"{line}\n" for line in lines)


def _gauge(name: str, meaning: str, samples: Iterable[tuple[str, object]]) -> list[str]:
    known = (f"{name}{labels} {value}" for labels, value in samples if value is not None)
    return [f"# HELP {name} {meaning}", f"# TYPE {name} gauge", *known]


def _labels(skill: str | None) -> str:
    value = visible(route_name(skill)).replace("\\", r"\\").replace('"', r"\"")
    return f'{{skill="{value}"}}'
