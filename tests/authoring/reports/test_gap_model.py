from pathlib import Path

import pytest

from authoring.reports.gaps import build_gap_report
from authoring.reports.sections import sparkline
from authoring.workspace import Workspace
from miner.records import ChangedRoute, Phrase, Rate
from tests.support import obs_row, obs_rows, run_cli, write_log, write_skill
from trigmine import Project

W19, W21 = {"time": "2026-05-04T09:00:00"}, {"time": "2026-05-18T09:00:00"}


def report_of(rows, skill=None, **options):
    write_log("logs/obs.jsonl", rows)
    return build_gap_report(Workspace(**options), skill, limit=10, variants=2)


@pytest.fixture(autouse=True)
def skills(isolated):
    described = 'Use for "draft a task" or "write a ticket".'
    write_skill("skills", "author", description=described, positives=["Draft a task"])
    write_skill("skills", "audit", positives=["Audit the backlog", "Find vague criteria"])
    write_skill("skills", "notes")


def test_weeks_have_no_holes_and_add_up_to_the_rate():
    rows = [*obs_rows(3, "Draft a task", "author", **W19), obs_row("Ship it", "notes", **W19)]
    report = report_of([*rows, *obs_rows(2, "Plan the sprint", "author", **W21)])
    assert report.weeks == ("2026-W19", "2026-W20", "2026-W21")
    assert report.weekly == (Rate(4, 1), Rate(0, 0), Rate(2, 2))
    assert report.routes[0].weekly == (Rate(3, 0), Rate(0, 0), Rate(2, 2))
    assert report.new_phrasings.items == (Phrase("Plan the sprint", 2, "author"),)
    assert sparkline(report.routes[0].weekly) == "▁·█"


def test_a_phrase_that_moved_is_a_change_and_is_not_new():
    rows = [*obs_rows(3, "Plan it", "author", **W19), *obs_rows(2, "Plan it", "audit", **W21)]
    report = report_of(rows)
    assert report.changed_routes.items == (
        ChangedRoute("Plan it", "author", "audit", "2026-W21", 3, 2),
    )
    assert report.new_phrasings.count == 0
    assert report_of(rows, "notes").changed_routes.count == 0


def test_a_phrase_whose_route_always_varied_is_not_a_route_change():
    cases = [(route, week) for route in ("author", "audit") for week in (W19, W21)]
    rows = [row for route, week in cases for row in obs_rows(3, "Plan it", route, **week)]
    assert report_of(rows).changed_routes.count == 0


def test_a_request_with_several_signs_of_confusion_counts_once():
    doubt = {"confidence": 0.6, "runners_up": [("author", 0.55)]}
    clear = obs_rows(5, "Look it over", "audit", runners_up=[("author", 0.2)])
    (found,) = report_of([*obs_rows(4, "Draft a task", "audit", **doubt), *clear]).confusions
    assert (found.route, found.rival, found.requests) == ("audit", "author", 4)
    assert (found.hesitations, found.close_runners_up, found.contradictions) == (4, 4, 4)
    assert found.examples == (Phrase("Draft a task", 4, "audit"),)


def test_misroutes_outweigh_untested_requests_and_each_skill_gets_its_command():
    rows = [*obs_rows(5, "Ship it", "notes"), *obs_rows(2, "Draft a task", "audit")]
    report = report_of([*rows, *obs_rows(9, "Hello", None), *obs_rows(9, "Go", "retired")])
    assert [(route.next_step, route.skill) for route in report.start] == [
        ("suggest", "audit"),
        ("suggest", "author"),
        ("init", "notes"),
    ]
    assert [route.skill for route in report.never_fired] == ["author"]
    assert report.unrouted.items == (Phrase("Hello", 9, None),)


def test_the_best_picks_are_the_five_largest_clusters():
    words = ["apple", "bridge", "copper", "desert", "engine", "forest"]
    rows = [row for n, word in enumerate(words, 1) for row in obs_rows(n, word, "author")]
    (route,) = report_of(rows).routes
    assert (route.best_picks_cover, route.few_requests) == (20, False)
    assert report_of(rows[:19]).routes[0].few_requests


def test_a_similar_request_counts_as_typed_and_a_new_fixture_row_is_noticed():
    rows = [obs_row("Audit the backlogs", "audit"), obs_row("Draft a task", "author")]
    assert [p.phrase for p in report_of(rows).untyped.items] == ["Find vague criteria"]
    write_skill("skills", "audit", positives=["Audit the backlog", "Grade this epic"])
    again = build_gap_report(Workspace(), limit=10)
    assert [p.phrase for p in again.untyped.items] == ["Grade this epic"]


def test_sources_are_counted_from_the_fixtures():
    write_log("logs/obs.jsonl", obs_rows(2, "Plan the sprint", "author"))
    assert (
        run_cli("add", "author", "--positive", "Plan the sprint", "--source", "obs").exit_code == 0
    )
    sources = build_gap_report(Workspace(), "author", limit=1).sources
    assert {source: n for source, n in sources.items() if n} == {"obs": 1, "unstated": 1}


@pytest.mark.parametrize(
    ("description", "route", "stable"),
    [
        ('Use for "draft a task" or "write a ticket".', "author", True),
        ('Use for "draft a task" or "write a ticket".', "audit", False),
        ('Use for "draft a task". Do not use for "audit it" or "grade it".', "author", False),
        ("The user's tasks and the team's plans.", "author", False),
    ],
)
def test_routing_stable_needs_two_quotes_and_no_contradiction(description, route, stable):
    write_skill("skills", "author", description=description, positives=["Draft a task"])
    (found,) = report_of([obs_row("Draft a task", route)], "author").routes
    assert found.stability.stable == stable


def test_routing_stable_needs_a_passing_run_of_this_fixture_and_description():
    def stable(description, *positives):
        write_skill("skills", "author", description=description, positives=positives)
        return report_of([obs_row("Other words", "author")], "author").routes[0].stability.stable

    described = 'Use for "draft a task" or "write a ticket".'
    assert not stable(described, "Draft a task")
    for route in (None, "author"):
        router = {"Draft a task": route}.get
        Project().check(router=router, only="triggers", update_baseline=True)
        assert stable(described, "Draft a task") == bool(route)
    assert not stable(described, "Draft a task", "Never run")
    assert not stable(f"{described} And more.", "Draft a task")


def test_min_users_hides_a_rare_phrase_in_every_list():
    doubt = {"confidence": 0.6, "runners_up": [("audit", 0.55)]}
    rows = [obs_row("Secret plan", "author", **doubt, **W19) for _ in range(2)]
    rows += [obs_row(text, None, **W21) for text in ["Secret plan", "Secret wish"] * 2]
    assert "Secret" in repr(report_of(rows))
    report = report_of(rows, min_users=2)
    assert "Secret" not in repr(report)
    assert (report.changed_routes.count, report.new_phrasings.count) == (1, 1)


def test_a_log_without_times_has_no_trend():
    Path("log.csv").write_text("query,route\nShip it,notes\n")
    report = build_gap_report(Workspace(logs=("log.csv",)), limit=1)
    assert (report.rates.all, report.weeks, report.new_phrasings.count) == (Rate(1, 1), (), 0)
    assert run_cli("gaps", "--logs", "log.csv", "--markdown").exit_code == 0


def test_a_negative_whose_target_names_a_plugin_counts_as_typed():
    write_skill("skills", "author", negatives=[("Grade the tickets", "office:audit")])
    untyped = report_of([obs_row("Grade teh tickets", "audit")]).untyped.items
    assert [p.phrase for p in untyped] == ["Audit the backlog", "Find vague criteria"]
