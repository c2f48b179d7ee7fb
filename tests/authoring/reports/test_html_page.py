import re
from dataclasses import replace
from pathlib import Path

import pytest

from authoring.reports.charts import heat_map, trend_path
from authoring.reports.forms import gaps_as_markdown
from authoring.reports.model import BaselineChanges, Change, MisroutedChange
from authoring.reports.page import render_html
from authoring.state.samples import Estimate
from miner.records import Confusion, Gap, Guesses, Nearness, Phrase, Rate, Top, Topic, WorthChecking
from tests.support import obs_row, obs_rows, run_cli, write_log, write_skill
from trigmine import Project


def build(skill=None, **options):
    return Project().gaps(skill, limit=20, variants=5, **options)


def words(page):
    return " ".join(
        re.sub("<[^>]*>", " ", page.partition("<body>")[2].partition("<script")[0]).split()
    )


def estimate(week, rate):
    in_skill = {"in_skill_accuracy": 0.6, "in_skill_low": 0.4, "in_skill_high": 0.75}
    errors = (rate, rate - 0.05, rate + 0.05)
    return Estimate(100, 0, 100, (week,), None, 500, 0, *errors, **in_skill, in_skill_labelled=30)


def changes_of(change, weeks=(), routes=()):
    rates = {"all": change, "routed": change, "recurring": change, "routes": routes}
    counts = {"usage": (), "misroutes": (), "misrouted": MisroutedChange(0, 0)}
    return BaselineChanges(
        weeks=weeks, **rates, **counts, usage_counts="uses", counted_corrections=True
    )


@pytest.fixture
def small():
    write_skill("skills", "task-author", positives=["write tasks"])
    write_skill("skills", "idle", positives=["do nothing"])
    write_log("logs/a.jsonl", [*obs_rows(3, "plan the sprint"), *obs_rows(1, "write tasks")])
    return build()


def test_same_input_gives_the_same_page(samples):
    assert render_html(build()) == render_html(build())


def test_counts_only_page_quotes_nothing(samples):
    shown, hidden = (render_html(build(phrases=p, guesses=True)) for p in (True, False))
    phrases = set(re.findall(r'<q dir="auto">(.{12,}?)</q>', shown))
    assert len(phrases) > 100
    assert [phrase for phrase in phrases if phrase in hidden] == []
    assert '"phrases": []' in hidden
    assert '"onRecord": {}' in hidden


def test_counts_are_shown_beside_the_rate_and_few_requests_are_flagged(small):
    page = render_html(small)
    assert "3 of 4 requests are untested" in page
    assert '>task-author</a> <span class="tag warn">few requests' in page
    assert "trigmine suggest task-author" in page


def test_no_traffic_reads_no_data(small):
    assert '<p class="headline">no data</p>' in render_html(build("idle"))
    report = Project(tenant="nobody").gaps(limit=20)
    assert '<p class="headline">no data</p>' in render_html(report)


def test_without_traffic_no_skill_is_called_idle_or_stable(small):
    write_skill("skills", "quoted", description='For "a b" and "c d".', positives=["a b"])
    page = render_html(Project(tenant="nobody").gaps(limit=20))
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
    falls = [(f"better-{n}", Change(Rate(9, 9), Rate(9, 8 - n))) for n in range(5)]
    routes = (("task-author", rise), *falls, ("<x>", gone))
    changes = changes_of(rise, ("2026-W10", "2026-W11", "2026-W12"), routes)
    page = render_html(replace(small, baseline=changes))
    assert "2026-W10 to 2026-W12, against 2026-W19" in page
    assert "Largest improvements better-4 few requests down 55.6 points" in words(page)
    assert "Largest setbacks task-author" in words(page)
    assert '<span class="tag bad">up 50.0 points' in page
    assert "From 25.0% (1 of 4) to 75.0% (3 of 4)" in page
    assert "&lt;x&gt;" in page
    assert "no data now" in page
    assert "Since the baseline" not in render_html(small)


def test_250_skills_with_long_phrases_fit_in_5_mb(small):
    phrase = Phrase("計画" * 200, 3, None)

    def route(n):
        gaps = (Gap(f"{n} {k} {phrase.phrase}", 15, Top((phrase,) * 5, 5)) for k in range(20))
        return replace(small.routes[0], skill=f"skill-{n}", gaps=tuple(gaps), rates=rates)

    rates = replace(small.rates, all=Rate(300, 300))
    routes = tuple(map(route, range(250)))
    page = render_html(replace(small, routes=routes, start=routes))
    assert len(page.encode()) < 5_000_000
    assert ">skill-249</a>" in page
    assert "shortened to keep the file small" in page


def test_heat_map_keeps_the_largest_pairs_of_a_large_catalog():
    pairs = [Confusion(f"s{n}", f"s{n + 1}", 250 - n, 1, 0, 0, 0, 0, (), ()) for n in range(250)]
    drawn = heat_map(pairs)
    assert len(drawn.routes) == len(drawn.rivals) == 10
    assert [cell.confusion for cell in drawn.cells.values()] == pairs[:10]


def test_trend_line_breaks_at_a_week_without_requests():
    weekly = [Rate(4, 4), Rate(4, 2), Rate(0, 0), Rate(4, 0)]
    assert trend_path(weekly) == "M12.5 0h0L37.5 50M87.5 100h0"


def test_the_page_leads_with_the_rates_then_the_misroutes_then_the_questions(small):
    pair = Confusion(None, "idle", 1, 1, 0, 0, 0, 0, (Phrase("do very little", 1, None),), ())
    asked = (WorthChecking("take a rest", 4, None, "idle"),)
    report = replace(
        small.with_guesses(Guesses("meaning", asked, {None: Nearness(5, 2, 3)}, ())),
        accuracy=(estimate("2026-W18", 0.4), estimate("2026-W19", 0.2)),
        confusions=(pair,),
        misrouted=1,
        start=(replace(small.routes[0], lost=7, taken=2),),
    )
    text = words(render_html(report))
    in_order = [
        "Routing is getting better: the error rate is 20.0% in 2026-W19, and was 40.0% in 2026-W18",
        "Error rate 20.0% 95% interval 15.0% to 25.0%",
        "60.0% reached it (40.0% to 75.0%)",
        "2026-W18 40.0% (35.0% to 45.0%)",
        "Untested trigger rate",
        "Nearness to the tests an estimate",
        "not routed as that test expects 20.0%",
        "Confirmed misroutes: 1 request",
        "1 request went to no skill, not to idle Confirmed by a label. do very little",
        "Worth checking guesses by meaning",
        "Should this go to idle? It went to no skill. take a rest",
        "7 lost 2 taken",
    ]
    assert sorted(in_order, key=text.index) == in_order
    assert not re.search(r"\b1 requests", text)


@pytest.mark.parametrize(
    ("evidence", "verdict"),
    [
        ({"accuracy": (estimate("W1", 0.2), estimate("W2", 0.4))}, "Routing is getting worse"),
        ({"accuracy": (estimate("W1", 0.25), estimate("W2", 0.2))}, "No clear change in routing"),
        ({"accuracy": (estimate("W1", 0.4), estimate("W1", 0.2))}, "is not known yet"),
        ({"weekly": (Rate(500, 400), Rate(500, 300))}, "Coverage is getting better"),
        ({"weekly": (Rate(30, 20), Rate(30, 24))}, "No clear change in coverage"),
        ({"weekly": (Rate(500, 500), Rate(500, 500))}, "is not known yet"),
        ({"weekly": (Rate(500, 0), Rate(2, 2))}, "is not known yet"),
        (
            {"baseline": changes_of(Change(Rate(500, 300), Rate(500, 400)))},
            "Coverage is getting worse",
        ),
    ],
)
def test_the_outlook_claims_no_more_than_the_evidence(small, evidence, verdict):
    weeks = ("W1", "W2")[: len(evidence.get("weekly", small.weekly))]
    report = replace(small, weeks=weeks, routes=(), never_fired=(), start=(), **evidence)
    assert f"{verdict}:" in words(render_html(report))


def test_unique_prompts_without_tests_get_no_uninformative_section():
    write_skill("skills", "task-author")
    prompts = {"04": "what is the weather like", "11": "good morning", "18": "who won the match"}
    rows = [obs_row(text, None, time=f"2026-05-{day}T09:00:00") for day, text in prompts.items()]
    write_log("logs/a.jsonl", [*rows, obs_row("plan the sprint")])
    page = render_html(build())
    assert re.findall('<section id="(.*?)"', page) == ["misroutes", "start", "skills"]
    assert re.findall('<a href="#([a-z]+)"', page) == ["misroutes", "start", "skills"]
    assert "No misroute is confirmed yet" in page
    assert 'class="spark"' not in page


def test_topics_are_shown_unless_phrases_are_hidden_or_the_report_is_on_one_skill(small):
    phrases = tuple(Phrase(f"commit and push {word}", 2, None) for word in "abcdefghijkl")
    guesses = Guesses("meaning", (), {}, (Topic(1, ("commit", "<push>"), phrases),))
    report = small.with_guesses(guesses)
    assert report.to_dict()["topics"] == [
        {
            "topic": 1,
            "words": ["commit", "<push>"],
            "phrase": "commit and push a",
            "requests": 24,
            "phrasings": 12,
        }
    ]
    text = words(render_html(report))
    assert "24 requests commit, &lt;push&gt; commit and push a Mark… 12 phrasings" in text
    assert "3 not listed. The command below shows them. trigmine topics" in text
    assert '| 24 | `commit, <push>` | `"commit and push a"` |' in gaps_as_markdown(report, 5)
    for other in (build(phrases=False), build("idle")):
        other = other.with_guesses(guesses)
        assert "commit" not in f"{render_html(other)}{gaps_as_markdown(other, 5)}{other.to_dict()}"


def test_a_truncated_list_names_the_option_that_gives_the_rest():
    write_skill("skills", "task-author")
    write_log("logs/a.jsonl", [obs_row(letter * 9) for letter in "abcdefghijklmnopqrstuv"])

    def text(*options):
        run_cli("gaps", "--html", "page.html", *options)
        return words(Path("page.html").read_text(encoding="utf-8"))

    assert "2 requests not listed. To list more, write the page with a --limit over 20" in text()
    assert "To list more" not in text("--limit", 22)
    assert "22 requests not listed. Phrases that fewer than 2 users" in text("--min-users", 2)
    assert "22 requests not listed. To list the phrases" in text("--no-phrases")


def test_shareable_formats_hold_no_absolute_path(small, tmp_path):
    places = ["--logs", tmp_path / "logs", "--skills", tmp_path / "skills"]
    skill = tmp_path / "skills" / "task-author"
    markdown = run_cli("gaps", skill, *places, "--markdown", "--html", "page.html").stdout
    for text in (markdown, Path("page.html").read_text(encoding="utf-8")):
        assert "trigmine suggest skills/task-author --skills skills --logs logs" in text
        assert str(tmp_path) not in text
