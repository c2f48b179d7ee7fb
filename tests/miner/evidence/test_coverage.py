from miner.evidence.coverage import Coverage
from miner.evidence.traffic import Traffic, mine
from miner.query import LogQuery
from miner.records import Contradiction, Expectation, Rate
from tests.support import obs_row, obs_rows, write_log

DRAFT = Expectation("task-author", "Draft a task for TASK-1", is_positive=True)


def cover(rows, *expectations):
    return Coverage(mine(LogQuery((str(write_log("obs.jsonl", rows)),))), expectations)


def test_an_equal_key_is_covered_on_any_route_and_a_similar_one_only_on_the_expected():
    coverage = cover(
        [
            obs_row("draft a task for TASK-22!", "task-audit"),
            obs_row("draft a taks for TASK-3"),
            obs_row("draft a taks for TASK-3", "task-audit"),
        ],
        DRAFT,
    )
    assert coverage.rates("task-author").all == Rate(1, 0)
    assert coverage.rates("task-audit").all == Rate(2, 1)


def test_a_negative_covers_the_route_that_it_names():
    rows = [obs_row("check the ticktes", "task-audit"), obs_row("wat is for lunch", None)]
    coverage = cover(
        rows,
        Expectation("task-author", "check the tickets", False, "task-audit"),
        Expectation("task-author", "what is for lunch", False, None),
    )
    assert coverage.overall.all == Rate(2, 0)


def test_the_three_rates():
    rows = [
        *obs_rows(3, DRAFT.phrase),
        *obs_rows(2, "split the epic"),
        obs_row("make some tickets"),
        obs_row("hello there", None),
    ]
    overall = cover(rows, DRAFT).overall
    assert (overall.all, overall.routed, overall.recurring) == (Rate(7, 4), Rate(6, 3), Rate(5, 2))


def test_there_is_no_rate_without_requests():
    coverage = Coverage(Traffic.empty(), [DRAFT])
    assert coverage.overall.all.fraction is None
    assert coverage.rates("task-author").all == Rate(0, 0)
    assert coverage.contradictions() == []


def test_adding_a_phrase_gives_what_a_fresh_count_gives():
    rows = [*obs_rows(2, "split the epic"), obs_row("split teh epic"), obs_row(DRAFT.phrase)]
    split = Expectation("task-author", "split the epic", True)
    before = cover(rows, DRAFT)
    assert before.with_added([split]).overall == cover(rows, DRAFT, split).overall
    assert before.overall.all == Rate(4, 3)


def test_contradictions_count_only_the_requests_that_would_fail():
    lunch = Expectation("task-author", "what is for lunch", False, None)
    rows = [
        *obs_rows(3, DRAFT.phrase, "task-audit"),
        *obs_rows(2, DRAFT.phrase, confidence=0.6),
        obs_row(DRAFT.phrase, confidence=0.7),
        obs_row(lunch.phrase, "task-audit"),
        obs_row(lunch.phrase),
    ]
    assert cover(rows, DRAFT, lunch).contradictions() == [
        Contradiction(DRAFT.phrase, "task-author", "task-audit", "route", 3),
        Contradiction(DRAFT.phrase, "task-author", "task-author", "confidence", 2),
        Contradiction(lunch.phrase, "task-author", "task-author", "route", 1),
    ]


def test_gaps_are_largest_first_and_led_by_the_most_used_real_phrase():
    rows = [obs_row(f"close ticket {n}") for n in range(3)] + obs_rows(2, "close tickets 9")
    rows += [obs_row("plan the sprint"), *obs_rows(2, DRAFT.phrase)]
    coverage = cover(rows, DRAFT)
    gaps = [(gap.phrase, gap.requests) for gap in coverage.gaps(5)["task-author"]]
    assert gaps == [("close tickets 9", 5), ("plan the sprint", 1)]
    assert [gap.phrase for gap in coverage.gaps(5, 2)["task-author"]] == ["close tickets 9"]


def test_a_target_with_a_plugin_prefix_matches_the_route_without_it():
    rows = [obs_row("sum the column", "sheets"), obs_row("sum teh column", "sheets")]
    coverage = cover(rows, Expectation("pdf", "sum the column", False, "office:sheets"))
    assert (coverage.overall.all, coverage.contradictions()) == (Rate(2, 0), [])
