"""Filling the page's templates from the report model."""

from __future__ import annotations

import base64
import hashlib
from collections import defaultdict
from importlib import resources
from typing import TYPE_CHECKING

import jinja2
from markupsafe import Markup

from authoring import terminal
from authoring.reports.html import charts
from authoring.reports.model import BEST_PICKS, FEW_REQUESTS, Confusion, GapReport
from authoring.reports.sections import route_name

if TYPE_CHECKING:
    from authoring.reports.baseline import Comparison

MOST_BYTES = 5_000_000
LONGEST_PHRASE = 160
_LISTED_PAIRS = 20
# A skill's clusters, their variants, and its weeks: all, then fewer until the page fits.
_DETAIL = ((None, None, 26), (10, 3, 13), (5, 2, 8), (3, 0, 4))


def render_html(report: GapReport, comparison: Comparison | None = None) -> str:
    template = _environment().get_template("page.html")
    style, script = _asset("page.css"), _asset("page.js")
    heat_map = charts.heat_map(report.confusions)
    ranks = {*range(_LISTED_PAIRS), *(cell.rank for cell in heat_map.cells.values())}
    context = {
        "report": report,
        "comparison": comparison,
        "routes": report.every_route,
        "numbers": {route.skill: number for number, route in enumerate(report.every_route)},
        "priorities": {route.skill: rank for rank, route in enumerate(report.start, 1)},
        "heat_map": heat_map,
        "listed_pairs": report.confusions[:_LISTED_PAIRS],
        "opened_pairs": [(n, pair) for n, pair in enumerate(report.confusions) if n in ranks],
        "pairs_by_skill": _pairs_by_skill(report),
        "style": Markup(style),
        "script": Markup(script),
        "policy": Markup(_security_policy(style, script)),
    }
    for gaps, variants, weeks in _DETAIL:
        page = template.render(context, most_gaps=gaps, most_variants=variants, detail_weeks=weeks)
        if len(page.encode()) < MOST_BYTES:
            break
    return page


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_template),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        cut=_cut,
        number="{:,}".format,
        percent=terminal.percent,
        plural=terminal.plural,
        rate_text=terminal.rate_text,
        route_name=route_name,
        trend_path=charts.trend_path,
    )
    environment.globals.update(
        trend_points=charts.trend_points,
        BEST_PICKS=BEST_PICKS,
        FEW_REQUESTS=FEW_REQUESTS,
        HEAT_LEVELS=charts.HEAT_LEVELS,
    )
    return environment


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _template(name: str) -> str:
    # Indentation would be repeated for each of tens of thousands of phrases.
    return "".join(line.lstrip(" ") for line in _asset(name).splitlines(keepends=True))


def _as_text(value: object) -> object:
    """Escaping leaves control and direction characters alone, so every value passes here too."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return terminal.visible(str(value)) if is_text else value


def _cut(phrase: str) -> str:
    return phrase if len(phrase) <= LONGEST_PHRASE else f"{phrase[:LONGEST_PHRASE]}…"


def _pairs_by_skill(report: GapReport) -> dict[str | None, list[Confusion]]:
    pairs = defaultdict(list)
    for pair in report.confusions:
        for skill in {pair.route, pair.rival}:
            pairs[skill].append(pair)
    return dict(pairs)


def _security_policy(style: str, script: str) -> str:
    """The browser may apply this one style sheet, run this one script, and load nothing."""
    return (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
