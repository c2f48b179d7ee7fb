import time
from datetime import datetime

import pytest

from miner.evidence.coverage import Coverage
from miner.evidence.traffic import mine
from miner.evidence.trends import weekly_trend
from miner.query import LogQuery
from miner.window import epoch_ns
from tests.support import obs_rows, write_log


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(day):
        monkeypatch.setattr(time, "time_ns", lambda: epoch_ns(datetime.fromisoformat(day)))

    return set_to


def mined(**options):
    return mine(LogQuery(("log.jsonl",), **options))


def write_with(later):
    rows = obs_rows(11, "plan it", "usual", time="2026-05-11")
    write_log("log.jsonl", rows + [r for d in later for r in obs_rows(1, "plan it", "odd", time=d)])


@pytest.mark.parametrize(
    ("today", "later"),
    [
        ("2026-12-01", ["2036-05-11"]),
        ("2020-01-01", ["2036-05-11"]),
        ("2040-01-01", ["2036-05-11"]),
        ("2026-12-01", ["2027-11-01", "2031-01-01", "2099-01-01"]),
        ("2026-05-12", ["2026-05-18"]),
        ("2026-05-12", ["2026-07-01"] * 30),
    ],
)
def test_an_outlier_time_is_not_taken_for_the_newest(set_clock, today, later):
    set_clock(today)
    write_with(later)
    recent, whole = mined(since="3d"), mined()
    assert (recent.requests, recent.left_out) == (11, {"stray_time": len(later)})
    assert (whole.requests, whole.left_out) == (11 + len(later), {})
    assert f"the time ({later[0]}) is in the future or" in whole.warnings[0]
    assert weekly_trend(Coverage(whole, [])).weeks == ("2026-W20",)
    assert whole.latest_decisions(["plan it"])["plan it"].route == "usual"


@pytest.mark.parametrize(
    ("today", "later"),
    [
        ("2020-01-01", ["2026-06-01"]),
        ("2026-12-01", ["2026-07-01"]),
        ("2026-12-01", ["2026-11-01"]),
        ("2028-12-01", ["2028-11-01"] * 5),
        ("2026-05-17", ["2026-05-18"]),
    ],
)
def test_requests_after_a_pause_are_the_newest(set_clock, today, later):
    set_clock(today)
    write_with(later)
    traffic = mined(since="3d")
    assert (traffic.requests, traffic.warnings) == (len(later), ())


def test_a_window_of_absolute_dates_uses_the_logged_time_of_an_outlier():
    write_with(["2036-05-11"])
    assert mined(until="2026-06-01").left_out == {"outside_window": 1}
    assert mined(since="2036-01-01").requests == 1


def test_a_cached_answer_expires_once_a_future_time_is_in_the_past(set_clock):
    write_with(["2026-05-18"])
    for today, route in [("2026-05-12", "usual"), ("2026-05-19", "odd")]:
        set_clock(today)
        assert mined().latest_decisions(["plan it"])["plan it"].route == route
