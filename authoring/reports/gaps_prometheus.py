"""The gap report in Prometheus's text format. It holds no phrase."""

from collections.abc import Iterable

from authoring.reports.gaps_json import rate_figures
from authoring.reports.model import GapReport
from authoring.reports.sections import route_name
from authoring.terminal import visible

# By the key in the JSON: the metric and its help.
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
        # Under its own name, so that a sum over skills does not count it again.
        if report.skill is None:
            lines += _gauge(f"overall_{name}", f"{meaning}.", [("", overall[key])])
    return "".join(f"{line}\n" for line in lines)


def _gauge(name: str, meaning: str, samples: Iterable[tuple[str, object]]) -> list[str]:
    known = (f"{name}{labels} {value}" for labels, value in samples if value is not None)
    return [f"# HELP {name} {meaning}", f"# TYPE {name} gauge", *known]


def _labels(skill: str | None) -> str:
    value = visible(route_name(skill)).replace("\\", r"\\").replace('"', r"\"")
    return f'{{skill="{value}"}}'
