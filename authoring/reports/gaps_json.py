"""The gap report for programs. Keys may be added here, never renamed."""

from dataclasses import asdict

from authoring.reports.model import GapReport
from miner.evidence.records import Rates


def gaps_as_json(report: GapReport) -> dict[str, object]:
    return {
        "skill": report.skill,
        **_rates(report.rates),
        "left_out": dict(report.left_out),
        "contradictions": [asdict(contradiction) for contradiction in report.contradictions],
        "skills_without_fixture": [route.skill for route in report.routes_with("missing")],
        "routes_not_in_catalog": [route.skill for route in report.routes_with("not in catalog")],
        "skills": [
            {
                "skill": route.skill,
                "fixture": route.fixture,
                **_rates(route.rates),
                "gaps": [{"phrase": gap.phrase, "requests": gap.requests} for gap in route.gaps],
            }
            for route in report.routes
        ],
    }


def _rates(rates: Rates) -> dict[str, object]:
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
