"""The gap report for programs. Keys may be added here, never renamed."""

from dataclasses import fields
from typing import Any

from authoring.reports.baseline import Change, Comparison
from authoring.reports.model import GapReport, RouteGaps, Top
from miner.evidence.records import Rate, Rates

Json = dict[str, object]


def gaps_as_json(report: GapReport, comparison: Comparison | None = None) -> Json:
    return {
        "skill": report.skill,
        **rate_figures(report.rates),
        "left_out": dict(report.left_out),
        "contradictions": list(map(_fields, report.contradictions)),
        "skills_without_fixture": [route.skill for route in report.routes_with("missing")],
        "routes_not_in_catalog": [route.skill for route in report.routes_with("not in catalog")],
        "skills": list(map(_route, report.routes)),
        "never_fired": list(map(_route, report.never_fired)),
        "start": [route.skill for route in report.start],
        "weeks": report.weeks,
        "weekly": _weekly(report.weekly),
        "new_phrasings": _top(report.new_phrasings),
        "changed_routes": _top(report.changed_routes),
        "confusions": [
            _fields(confusion) | {"examples": list(map(_fields, confusion.examples))}
            for confusion in report.confusions
        ],
        "unrouted": _top(report.unrouted),
        "untyped": _top(report.untyped),
        "sources": dict(report.sources),
        "inventory": report.inventory,
        "min_users": report.min_users,
        "has_phrases": report.has_phrases,
        "settings": dict(report.settings),
        "baseline": comparison and _comparison(comparison),
    }


def rate_figures(rates: Rates) -> Json:
    return {
        "requests": rates.all.requests,
        "untested": rates.all.untested,
        "untested_trigger_rate": rates.all.fraction,
        "routed_requests": rates.routed.requests,
        "routed_untested": rates.routed.untested,
        "routed_untested_rate": rates.routed.fraction,
        "recurring_requests": rates.recurring.requests,
        "recurring_untested": rates.recurring.untested,
        "recurring_untested_rate": rates.recurring.fraction,
    }


def _route(route: RouteGaps) -> Json:
    stability = route.stability
    return {
        "skill": route.skill,
        "fixture": route.fixture,
        **rate_figures(route.rates),
        "gaps": [{"phrase": gap.phrase, "requests": gap.requests} for gap in route.gaps],
        "few_requests": route.has_few_requests,
        "weekly": _weekly(route.weekly),
        "likely_mistakes": route.likely_mistakes,
        "best_picks_cover": route.best_picks_cover,
        "command": route.command,
        "sources": dict(route.sources),
        "stability": stability and {"stable": stability.is_stable, **_fields(stability)},
        "inventory": route.inventory and _fields(route.inventory),
    }


def _weekly(rates: tuple[Rate, ...]) -> Json:
    return {"requests": [r.requests for r in rates], "untested": [r.untested for r in rates]}


def _top(top: Top[Any]) -> Json:
    return {"count": top.count, "requests": top.requests, "items": list(map(_fields, top.items))}


def _comparison(comparison: Comparison) -> Json:
    return {
        "all": _change(comparison.all),
        "routed": _change(comparison.routed),
        "recurring": _change(comparison.recurring),
        "skills": [{"skill": name, **_change(change)} for name, change in comparison.routes],
    }


def _change(change: Change) -> Json:
    difference = None if change.difference is None else float(change.difference)
    return {"before": _fields(change.before), "after": _fields(change.after), "change": difference}


def _fields(record: Any) -> Json:
    """Like `asdict`, without its slow deep copy."""
    return {field.name: getattr(record, field.name) for field in fields(record)}
