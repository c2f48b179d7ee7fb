import pytest

from miner.evidence.traffic import mine
from miner.query import LogQuery
from miner.store.rollup import skills_by_spelling
from tests.support import obs_row, write_log

QUERY = LogQuery(
    ("log.jsonl",),
    skill_names=(
        *("shipping", "track-order", "github", "re-sign", "memory", "none", "a:pdf", "b:pdf"),
        *("Tax", "tax", "log-in", "log_in"),
    ),
    aliases=(("Old_Parcels", "SHIPPING"),),
    ignore_skills=("MEMORY", "always-on"),
)


@pytest.mark.parametrize(
    ("logged", "skill"),
    {
        "SHIPPING": "shipping",
        "Shipping@2.0": "shipping",
        "Shop:SHIPPING": "shipping",
        "Track_Order": "track-order",
        "track order": "track-order",
        "TrackOrder": "track-order",
        "GitHub": "github",
        "A:PDF": "a:pdf",
        "old-parcels": "shipping",
        "LOG_IN": "log_in",
        "memory": None,
        "Always_On": None,
        "None": None,
        **{same: same for same in ("Tax", "tax", "TAX", "log in", "resign", "PDF", "none", "New")},
    }.items(),
)
def test_a_logged_route_matches_a_skill_only_if_it_is_unambiguous(logged, skill):
    assert skills_by_spelling([logged], QUERY)[logged] == ([skill] if skill else [])


def test_routes_and_runners_up_are_counted_under_the_catalogs_names():
    routes = ("shipping", "SHIPPING", "shop:shipping", "Shop:Shipping")
    write_log("log.jsonl", [obs_row("hi", r, runners_up=[("Track_Order", 0.8)]) for r in routes])
    found = mine(QUERY).store.ask("SELECT route, runner_up, requests FROM phrases")
    assert found == [("shipping", "track-order", 4)]
