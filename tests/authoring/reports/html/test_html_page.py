import re
from dataclasses import replace

import pytest

from authoring.project.workspace import Workspace
from authoring.reports.baseline import Change, Comparison
from authoring.reports.gaps import build_gap_report
from authoring.reports.html.charts import heat_map, trend_path
from authoring.reports.html.page import render_html
from authoring.reports.model import Confusion, Gap, Phrase, Top
from miner.evidence.records import Rate
from tests.support import obs_rows, write_log, write_skill


def build(skill=None, **options):
    return build_gap_report(Workspace(), skill, limit=20, variants=5, **options)


@pytest.fixture
def small():
    write_skill("skills", "task-author", positives=["write tasks"])
    write_skill("skills", "idle", positives=["do nothing"])
    write_log("logs/a.jsonl", [*obs_rows(3, "plan the sprint"), *obs_rows(1, "write tasks")])
    return build()


def test_same_input_gives_the_same_page(samples):
    assert render_html(build()) == render_html(build())


def test_counts_only_page_quotes_nothing(samples):
    shown, hidden = render_html(build()), render_html(build(phrases=False))
    phrases = set(re.findall(r'<q dir="auto">(.{12,}?)</q>', shown))
    assert len(phrases) > 100
    assert [phrase for phrase in phrases if phrase in hidden] == []
    assert "<q" not in hidden


def test_counts_stand_beside_the_rate_and_thin_data_is_marked(small):
    page = render_html(small)
    assert "3 of 4 requests are untested" in page
    assert '>task-author</a> <span class="tag warn">few requests' in page
    assert "trigmine suggest task-author" in page


def test_no_traffic_reads_no_data(small):
    assert '<p class="headline">no data</p>' in render_html(build("idle"))
    report = build_gap_report(Workspace(tenant="nobody"), limit=20)
    assert '<p class="headline">no data</p>' in render_html(report)


def test_without_traffic_no_skill_is_blamed_or_called_stable(small):
    write_skill("skills", "quoted", description='For "a b" and "c d".', positives=["a b"])
    page = render_html(build_gap_report(Workspace(tenant="nobody"), limit=20))
    assert "never fired" not in page
    assert ">yes<" not in page
    assert "<h3>Routing-stable" not in page


def test_a_request_that_contradicts_two_fixtures_is_not_counted_twice():
    write_skill("skills", "task-author", positives=["write tasks"])
    write_skill("skills", "task-audit", negatives=[("write tasks", "task-author")])
    write_log("logs/a.jsonl", obs_rows(3, "write tasks", "task-audit"))
    assert "2 ways in which real requests would fail" in render_html(build())


def test_baseline_shows_what_changed(small):
    rise, gone = Change(Rate(4, 1), Rate(4, 3)), Change(Rate(9, 9), Rate(0, 0))
    page = render_html(small, Comparison(rise, rise, rise, (("task-author", rise), ("<x>", gone))))
    assert '<span class="tag bad">up 50.0 points' in page
    assert "From 25.0% (1 of 4) to 75.0% (3 of 4)" in page
    assert "&lt;x&gt;" in page
    assert "no data now" in page
    assert "Since the baseline" not in render_html(small)


def test_250_skills_with_long_phrases_fit_in_5_mb(small):
    phrase = Phrase("計画" * 200, 3, None)
    gaps = (Gap(phrase.phrase, 15, Top((phrase,) * 5, 5)),) * 20
    routes = tuple(replace(small.routes[0], skill=f"skill-{n}", gaps=gaps) for n in range(250))
    page = render_html(replace(small, routes=routes, start=routes))
    assert len(page.encode()) < 5_000_000
    assert ">skill-249</a>" in page
    assert "shortened to keep the file small" in page


def test_heat_map_keeps_the_largest_pairs_of_a_large_catalog():
    pairs = [Confusion(f"s{n}", f"s{n + 1}", 250 - n, 1, 0, 0, 0, 0, ()) for n in range(250)]
    drawn = heat_map(pairs)
    assert len(drawn.routes) == len(drawn.rivals) == 10
    assert [cell.confusion for cell in drawn.cells.values()] == pairs[:10]


def test_trend_line_breaks_at_a_week_without_requests():
    weekly = [Rate(4, 4), Rate(4, 2), Rate(0, 0), Rate(4, 0)]
    assert trend_path(weekly) == "M12.5 0h0L37.5 50M87.5 100h0"
