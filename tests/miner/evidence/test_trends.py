from miner.evidence.confusion import confusions
from miner.evidence.coverage import Coverage
from miner.evidence.misroutes import Misroutes
from miner.evidence.traffic import Traffic, mine
from miner.evidence.trends import new_phrasings, route_changes, weekly_trend
from miner.query import LogQuery
from miner.records import Expectation, Rate
from tests.support import obs_row, obs_rows, write_log

W19, W20, W22 = "2026-05-04", "2026-05-11", "2026-05-25"


def mined(rows):
    return mine(LogQuery((str(write_log("log.jsonl", rows)),)))


def test_a_quiet_week_has_no_rate_and_several_skills_count_once():
    rows = [
        {"query": "merge the sheets", "skills": ["pdf", "xlsx"], "time": W19},
        {"query": "merge the filse", "skills": ["pdf", "xlsx"], "time": W19},
        {"query": "hello", "skills": [], "time": W22},
    ]
    coverage = Coverage(mined(rows), [Expectation("xlsx", "merge the files", True)])
    trend = weekly_trend(coverage)
    assert trend.weeks == ("2026-W19", "2026-W20", "2026-W21", "2026-W22")
    assert trend.overall == (Rate(2, 1), Rate(0, 0), Rate(0, 0), Rate(1, 1))
    assert (trend.by_route["pdf"][0], trend.by_route["xlsx"][0]) == (Rate(2, 2), Rate(2, 1))
    assert coverage.overall.all == Rate(3, 2)


def test_a_phrase_that_moved_is_a_change_and_not_new_and_one_that_alternates_is_neither():
    rows = [*obs_rows(3, "plan the sprint", "a", time=W19), obs_row("brand new", "a", time=W22)]
    rows += [obs_row("Plan the sprint!", "b", time=W22)]
    rows += obs_rows(2, "plan the sprint", "b", time=W22)
    rows += [obs_row("wavering", route, time=day) for route in "ab" for day in (W19, W20, W22)]
    traffic = mined(rows)
    ((change, _),) = route_changes(traffic)
    assert change.phrase == "plan the sprint"
    assert (change.before, change.after, change.week) == ("a", "b", "2026-W22")
    assert (change.requests_before, change.requests_after) == (3, 3)
    new = new_phrasings(Coverage(traffic, []), None, 5, 1)
    assert [line.phrase for line in new.items] == ["brand new"]


def test_close_calls_and_hesitations_are_signs_and_no_misroutes():
    rows = obs_rows(3, "both signs", "a", confidence=0.6, runners_up=[("b", 0.58)])
    rows += obs_rows(2, "only close", "a", confidence=0.9, runners_up=[("b", 0.8)])
    rows += obs_rows(5, "clear", "a", confidence=0.9, runners_up=[("b", 0.1)])
    traffic = mined(rows)
    (pair,) = confusions(traffic, Misroutes(), 5)
    assert (pair.route, pair.rival, pair.requests, pair.hesitations, pair.close_runners_up) == (
        "a",
        "b",
        0,
        3,
        5,
    )
    assert [line.phrase for line in pair.sign_examples] == ["both signs", "only close"]


def test_no_traffic_has_no_history():
    traffic = Traffic.empty()
    assert weekly_trend(Coverage(traffic, [])).weeks == ()
    assert (route_changes(traffic), new_phrasings(Coverage(traffic, []), None, 5, 1).count) == (
        [],
        0,
    )
    assert confusions(traffic, Misroutes(), 5) == []
