import base64
import json
import os
import time
from pathlib import Path

import pytest

from miner.errors import LogError
from miner.logs.loki import fetch
from miner.query import Loki, no_progress
from tests.support import REPO, obs_row, run_cli, run_json
from tests.telemetry_support import MAY_4, SECOND, loopback_loki

DAY = 86_400 * SECOND
QUERY = '{service_name="router"}'
SKILLS = ("--skills", REPO / "sample_logs" / "skills")
NOW = MAY_4 + 100 * DAY


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(time, "sleep", waited.append)
    return waited


@pytest.fixture
def loki(monkeypatch, waits):
    for name in list(os.environ):
        if name.startswith("LOKI_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(time, "time_ns", lambda: NOW)
    with loopback_loki() as server:
        server.entries = [(NOW - DAY, {}, "yesterday")]
        yield server


def lines_from(url, since="2026-05-01", until=None):
    path = fetch(Loki(url, QUERY), since, until, Path.cwd(), no_progress)
    return sorted(json.loads(line)["line"] for line in path.read_text().splitlines())


@pytest.mark.parametrize(("max_entries", "max_days"), [(5000, 30), (7, 30), (10, 3)])
def test_no_line_is_lost_or_repeated_within_any_limits(loki, max_entries, max_days):
    loki.max_entries, loki.max_length = max_entries, max_days * DAY
    ties = [(MAY_4 + n // 6 * DAY, {"pod": str(n % 3)}, f"line {n}") for n in range(300)]
    loki.entries = [*ties, *[(MAY_4 + 1, {}, "said twice")] * 2]
    assert lines_from(loki.url) == sorted(line for _, _, line in loki.entries)


def test_a_page_filled_by_one_timestamp_raises_the_limit_or_fails(loki):
    loki.entries = [(MAY_4, {}, str(n)) for n in range(5001)]
    with pytest.raises(LogError, match="5,000 lines share the timestamp"):
        lines_from(loki.url)
    loki.max_entries = 10_000
    assert len(lines_from(loki.url)) == 5001


@pytest.mark.parametrize(
    ("status", "body", "measure"),
    [
        (504, "<html>Gateway Time-out</html>", "days"),
        (400, "query too large to execute on a single querier: (query: 9 GiB)", "days"),
        (500, "rpc error: received message larger than max (5000000 vs. 4194304)", "lines"),
        (500, "rpc error: trying to send message larger than max (5000000 vs. 4194304)", "days"),
    ],
)
def test_a_query_that_is_too_large_is_retried_smaller(loki, waits, status, body, measure):
    loki.entries = [(MAY_4 + n * DAY // 4, {}, f"line {n}") for n in range(100)]
    answer, most = loki.answer, 10

    def overloaded(start, end, limit, **others):
        asked = {"days": (int(end) - int(start)) / DAY, "lines": int(limit)}[measure]
        return (status, body, {}) if asked > most else answer(start, end, limit, **others)

    loki.answer = overloaded
    assert (lines_from(loki.url), waits) == (sorted(line for _, _, line in loki.entries), [])
    most = 0
    with pytest.raises(LogError, match=f"HTTP {status}.* Narrow --query"):
        lines_from(loki.url)


def test_retries_wait_as_long_as_asked_and_end(loki, waits):
    loki.scripted = [(429, "slow down", {"Retry-After": "7"}), (503, "busy", {})]
    assert (lines_from(loki.url), waits) == (["yesterday"], [7, 1])
    loki.scripted = [(500, "oops", {})] * 6
    with pytest.raises(LogError, match="gave up after 5 tries"):
        lines_from(loki.url)
    assert len(loki.scripted) == 1


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((400, "parse error at line 1\x1b[31m", {}), "parse error.* Check --query"),
        ((401, "no org id", {}), "Set LOKI_ORG_ID"),
        ((429, "", {"Retry-After": "3600"}), "wait of 3,600 s"),
        ((200, "<html>Sign in</html>", {}), "not from Loki"),
        ((200, '{"data": {"resultType": "matrix"}}', {}), "metric query"),
        ((302, "", {"Location": "/elsewhere"}), "redirect, which is not followed"),
    ],
)
def test_a_refusal_is_explained_and_not_retried(loki, answer, message):
    loki.scripted = [answer]
    with pytest.raises(LogError, match=message) as refusal:
        lines_from(loki.url)
    assert str(refusal.value).isprintable()
    assert len(loki.calls) == 1


def test_tenant_and_token_come_from_logclis_variables(loki, monkeypatch):
    Path("token").write_text("made-up-token\n")
    monkeypatch.setenv("LOKI_BEARER_TOKEN_FILE", "token")
    monkeypatch.setenv("LOKI_ORG_ID", "a|b")
    lines_from(loki.url)
    sent = {(headers["Authorization"], headers["X-Scope-OrgID"]) for _, headers in loki.calls}
    assert sent == {("Bearer made-up-token", "a|b")}


@pytest.mark.parametrize("password", ["made%20up-word", "made/up-word", "made#up-word"])
def test_no_credential_is_shown_even_if_echoed(loki, password):
    basic = base64.b64encode(b"reader:made up-word").decode()
    loki.scripted = [(401, f"refused Basic {basic} (made up-word)", {})]
    url = loki.url.replace("//", f"//reader:{password}@")
    result = run_cli("gaps", "--loki", url, "--query", QUERY, *SKILLS)
    assert result.exit_code == 2
    assert not any(secret in result.output for secret in (basic, "up-word", "reader"))
    expected = [f"Basic {basic}"] if "%" in password else []
    assert [headers["Authorization"] for _, headers in loki.calls] == expected


def test_an_empty_answer_states_the_default_window(loki):
    loki.entries = [(NOW - 31 * DAY, {}, "too old")]
    with pytest.raises(LogError, match=r"no line matches .*2026-07-13 to 2026-08-12 \(30 days"):
        lines_from(loki.url, since=None)
    assert lines_from(loki.url, since="32d") == ["too old"]


def test_a_skill_logged_just_after_the_window_still_counts(loki):
    midnight = MAY_4 + 15 * 3600 * SECOND
    skill = {"prompt_id": "p", "skill_name": "task-author"}
    loki.entries = [
        (midnight - SECOND, {"prompt_id": "p", "prompt": "plan it"}, "claude_code.user_prompt"),
        (midnight + SECOND, skill, "claude_code.skill_activated"),
    ]
    report = run_json("gaps", "--loki", loki.url, "--query", QUERY, "--until=2026-05-04", *SKILLS)
    assert {s["skill"]: s["requests"] for s in report["skills"] if s["requests"]} == {
        "task-author": 1
    }


def test_suggest_works_from_loki(loki):
    phrase = "split the checkout epic into small tasks"
    loki.max_entries = 4
    loki.entries = [(NOW - DAY + n // 3, {}, json.dumps(obs_row(phrase))) for n in range(9)]
    report = run_json("suggest", "task-author", "--loki", loki.url, "--query", QUERY, *SKILLS)
    [candidate] = report["skills"][0]["candidates"]["positive"]
    assert (candidate["phrase"], candidate["requests"]) == (phrase, 9)
    assert {parameters["query"] for parameters, _ in loki.calls} == {QUERY}


def test_the_source_has_a_stable_name(loki):
    loki.entries = [(NOW - DAY, {}, json.dumps(obs_row("plan it")))]
    [source] = run_json("logs", "--loki", loki.url, "--query", QUERY, *SKILLS)["sources"]
    assert source["path"] == "loki-last-30d"


@pytest.mark.parametrize(
    ("own", "token", "as_option", "is_asked"),
    [
        ("another", "made-up-token", False, False),
        ("same, by https", "made-up-token", False, False),
        ("unreadable", "made-up-token", False, False),
        ("same", "made-up-token", False, True),
        ("unset", "made-up-token", False, True),
        ("another", "made-up-token", True, True),
        ("another", "", False, True),
    ],
)
def test_a_url_in_the_config_gets_no_credentials_meant_for_another_server(
    loki, monkeypatch, own, token, as_option, is_asked
):
    Path("trigmine.yaml").write_text(f"loki: {loki.url}\nquery: '{QUERY}'\n")
    loki.entries = [(NOW - DAY, {}, json.dumps(obs_row("plan it")))]
    with loopback_loki() as other:
        addresses = {
            "another": other.url,
            "same, by https": loki.url.replace("http", "https"),
            "unreadable": "http://[",
            "same": f"{loki.url}/",
            "unset": "",
        }
        monkeypatch.setenv("LOKI_ADDR", addresses[own])
        monkeypatch.setenv("LOKI_BEARER_TOKEN", token)
        result = run_cli("logs", *(["--loki", loki.url] if as_option else ["--allow", "loki"]))
    assert (bool(loki.calls), other.calls) == (is_asked, [])
    assert result.exit_code == (0 if is_asked else 2)
    assert ("LOKI_BEARER_TOKEN was not sent" in result.stderr) != is_asked
    assert "made-up-token" not in result.output


@pytest.mark.parametrize("variable", ["ALL_PROXY", "SSL_CERT_FILE"])
def test_an_unusable_network_setting_is_reported(loki, monkeypatch, variable):
    monkeypatch.setenv(variable, loki.url.replace("http://", "ftp://reader:made-up@"))
    with pytest.raises(LogError, match=variable) as refusal:
        lines_from(loki.url)
    assert "reader" not in str(refusal.value)
