"""The gap report as one HTML page that works offline."""

from __future__ import annotations

import base64
import hashlib
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib import resources
from typing import NamedTuple
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from authoring.reports import baseline_sections, charts, guess_sections, sections, usage_sections
from authoring.reports.model import BEST_PICKS, FEW_REQUESTS, GapReport
from authoring.reports.outlook import outlook
from authoring.wording import percent, plural, rate_text, shortened, visible, week_span
from miner.records import Confusion
from miner.text.gist import gist_of
from miner.text.keys import key_digest, keys_of

MAX_BYTES = 5_000_000
LONGEST_PHRASE = 160
TOPIC_PHRASES = 8  # listed under a topic's central phrase
_SCRIPTS = ("table.js", "marks.js", "panel.js")

Route = str | None
Pair = tuple[Route, Route]  # where requests went, and the route that they may belong to


class _Detail(NamedTuple):
    """How much the detail panels list. None means no limit."""

    rows: int | None
    variants: int | None
    weeks: int


# Tried in this order, until the page is under MAX_BYTES.
_DETAILS = (
    _Detail(None, None, 26),
    _Detail(10, 3, 13),
    _Detail(5, 2, 8),
    _Detail(3, 0, 4),
    _Detail(2, 0, 4),
)


@dataclass
class _Mentions:
    """The pairs and phrases that one rendering refers to, so that the page embeds only those."""

    pairs: dict[Pair, None] = field(default_factory=dict)
    phrases: dict[tuple[str, Route], int] = field(default_factory=dict)

    def pair_address(self, route: Route, rival: Route) -> str:
        self.pairs[route, rival] = None
        return urlencode({"route": route or "", "rival": rival or ""}, errors="replace")

    def phrase_number(self, phrase: str, route: Route) -> int:
        return self.phrases.setdefault((phrase, route), len(self.phrases))

    def subjects(self) -> list[tuple[Route, ...]]:
        """The phrases that can be marked, each with its route and the digest of its key.

        A long request is given as an excerpt and a digest, to keep its full text out of the page.
        """
        keys = map(key_digest, keys_of([phrase for phrase, _ in self.phrases]))
        return [
            (phrase, route, key)
            if (short := _excerpt(phrase)) == phrase
            else (short, route, key, key_digest(phrase))
            for (phrase, route), key in zip(self.phrases, keys, strict=True)
        ]


def _excerpt(phrase: str) -> str:
    return shortened(gist_of(phrase), LONGEST_PHRASE)


def _skill_address(skill: Route) -> str:
    return urlencode({"skill": skill or ""}, errors="replace")


def _plain_command_line(*words: str) -> str:
    return shlex.join(["trigmine", *words])


def render_html(
    report: GapReport,
    limit: int = 20,
    *,
    command_line: Callable[..., str] = _plain_command_line,
) -> str:
    """The HTML page. `limit` is the limit that the report was built with."""
    template = _environment().get_template("page.html")
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    report = report.with_commands(command_line)
    context = {
        "report": report,
        "limit": limit,
        "command_line": command_line,
        "outlook": outlook(report),
        "has_traffic": bool(report.rates.all.requests),
        "has_tests": any(report.sources.values()),
        "covers_any": report.rates.all.untested < report.rates.all.requests,
        "recurs": sections.mostly_recurring(report),
        "routes": {route.skill: route for route in report.every_route},
        "skills": report.marking.skills,
        "priorities": {route.skill: rank for rank, route in enumerate(report.start, 1)},
        "heat_map": charts.heat_map(report.confusions),
        "confusions": {(pair.route, pair.rival): pair for pair in report.confusions},
        "misroutes_of": _by_skill(report.misroutes),
        "signs_of": _by_skill(sections.pairs_with_signs(report)),
        "style": Markup(style),
        "script": Markup(script),
        "policy": Markup(_security_policy(style, script)),
    }
    for detail in _DETAILS:
        page = template.render(context, detail=detail, mentions=_Mentions())
        if len(page.encode()) < MAX_BYTES:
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
        cut=_excerpt,
        number="{:,}".format,
        percent=percent,
        plural=plural,
        rate_text=rate_text,
        route_name=sections.route_name,
        skill_address=_skill_address,
        trend_path=charts.trend_path,
        week_span=week_span,
    )
    environment.tests["moving"] = sections.has_trend
    environment.globals.update(
        sections=sections,
        guesses=guess_sections,
        misroutes_note=baseline_sections.misroutes_note,
        usage=usage_sections,
        trend_points=charts.trend_points,
        BEST_PICKS=BEST_PICKS,
        FEW_REQUESTS=FEW_REQUESTS,
        TOPIC_PHRASES=TOPIC_PHRASES,
        HEAT_LEVELS=charts.HEAT_LEVELS,
    )
    return environment


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _template(name: str) -> str:
    # Indentation would be repeated for each of tens of thousands of phrases.
    return "".join(line.lstrip(" ") for line in _asset(name).splitlines(keepends=True))


def _as_text(value: object) -> object:
    """Makes control and text-direction characters visible, which HTML escaping does not do."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return visible(str(value)) if is_text else value


def _by_skill(pairs: Iterable[Confusion]) -> dict[Route, list[Confusion]]:
    found = defaultdict(list)
    for pair in pairs:
        found[pair.route].append(pair)
        if pair.rival:  # requests that belong to no skill are not requests with no route
            found[pair.rival].append(pair)
    return dict(found)


def _security_policy(style: str, script: str) -> str:
    """The browser may apply this one style sheet, run this one script, and load nothing."""
    return (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )


def _digest(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
