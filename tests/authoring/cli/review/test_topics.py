import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from miner.ranking import topics
from tests.miner.ranking.test_embedder import write_model
from tests.support import run_cli, run_json, write_log, write_skill
from trigmine import Project

COMMITS = [
    "commit and push",
    "now commit everything and push it",
    "please commit this work and push to origin",
    "ok, commit the fix and push the branch upstream",
    "commit and push, then mail anna.berg@example.com",
]
WEATHER = ["weather forecast for Oslo", "tomorrow's weather forecast", "weather forecast at sea?"]
OTHERS = ["rename the module", "why is it slow", "yesterday's numbers look odd"]


def log(phrases, **more):
    write_log("logs/log.jsonl", [{"phrase": p, "route": None, **more} for p in phrases])


@pytest.fixture(autouse=True)
def logs():
    write_skill("skills", "invoice", description="Issues a VAT invoice to a customer.")
    write_skill("skills", "git-helper", description="Assists in version control.")
    log([*COMMITS, COMMITS[0], *WEATHER, *OTHERS, *["issue a VAT invoice to a customer"] * 4])


def listed(*arguments):
    return [topic["requests"] for topic in run_json("topics", *arguments)["topics"]]


def test_topics_are_what_recurs_and_fits_no_skill():
    result = run_cli("topics", "--json")
    first, second = json.loads(result.stdout)["topics"]
    assert {"commit", "push"} <= set(first.pop("words"))
    assert first == {"topic": 1, "phrase": COMMITS[0], "requests": 6, "phrasings": 5}
    assert second["phrase"] in WEATHER
    assert "without the embedding model" in result.stderr
    assert "without the embedding model" in run_cli("topics").stdout
    assert not Path(".trigmine").exists()


def test_the_table_has_a_masked_row_for_each_phrase():
    table = Project().topics()
    assert list(table.columns) == ["topic", "phrase", "requests"]
    assert table.groupby("topic")["requests"].sum().to_dict() == {1: 6, 2: 3}
    assert "anna.berg" not in table.to_csv()


def test_meaning_groups_requests_that_share_no_word():
    log(["rain", "weather", "forecast", "poem", "hello"])
    assert listed() == []
    Path("trigmine.yaml").write_text(f"semantic_model: ./{write_model(Path('model'))}\n")
    result = run_cli("topics", "--semantic", "--json")
    assert [topic["phrasings"] for topic in json.loads(result.stdout)["topics"]] == [3]
    assert not result.stderr


def test_requests_beyond_the_grouped_sample_join_its_topics(monkeypatch):
    log([*COMMITS[:3], *[COMMITS[0], WEATHER[0]] * 2, *WEATHER, COMMITS[0], *OTHERS])
    monkeypatch.setattr(topics, "_MAX_GROUPED", 2)
    assert listed() == [6, 5]


@pytest.mark.parametrize("phrases", [["hi"], ["👍"] * 3, ["\x1b[31m <b>x</b>"] * 3], ids=repr)
def test_odd_logs_give_topics_or_none(phrases):
    log(phrases)
    assert listed() == [3] * (len(phrases) == 3)
    assert "\x1b" not in run_cli("topics").stdout


def test_min_users_hides_phrases_and_their_words():
    log([*COMMITS, *WEATHER], user="only one")
    assert listed("--min-users", 2) == []


def test_the_whole_report_and_the_page_have_them_unless_phrases_are_hidden():
    assert run_json("gaps", "--all")["topics"] == run_json("topics")["topics"]
    run_cli("gaps", "--html", "page.html")
    assert 'id="topics"' in Path("page.html").read_text()
    run_cli("gaps", "--html", "page.html", "--no-phrases")
    assert "forecast" not in Path("page.html").read_text()


def test_a_topic_is_given_to_a_skill_by_its_ticked_phrases_alone(press):
    assert press("fgit\r1\rqw", "topics").exit_code == 0
    fixture = Path("skills/git-helper/acceptance/TRIGGER_TESTS.md").read_text()
    assert f'- "{COMMITS[0]}" — source: obs' in fixture
    assert not any(phrase[:20] in fixture for phrase in COMMITS[1:])
    assert [pair["requests"] for pair in run_json("gaps")["misroutes"]] == [2]


def test_a_draft_skill_starts_with_the_ticked_phrases_as_tests(press):
    about = 'Commits: "and" pushes # work'
    result = press(f"cinvoice\r\x15../up\r\x15ship-it\r123\r{about}\rqw", "topics")
    assert result.exit_code == 0
    assert "invoice exists already" in result.said
    assert "single hyphens" in result.said
    skill = Project().workspace.skill("ship-it")
    assert (skill.description, skill.status, len(skill.rows)) == (about, "draft", 3)
    assert run_cli("lint", "ship-it", "--strict").exit_code == 0


def test_going_back_creates_nothing(press):
    assert press("cship-it\r\rq", "topics").exit_code == 0
    assert not Path("skills/ship-it").exists()


def test_an_ignored_topic_stays_away_when_its_phrases_change_and_can_come_back(press):
    press("iq", "topics")
    assert listed() == [3]
    assert "commit" not in Path(".trigmine/topics.jsonl").read_text()
    log(["push after you commit", "commit, push, done", "just commit then push", *WEATHER, *OTHERS])
    assert [topic["phrase"] in WEATHER for topic in run_json("topics")["topics"]] == [True]
    assert len(run_json("gaps", "--all")["topics"]) == 1
    place = next(
        t["topic"] for t in run_json("topics", "--revisit")["topics"] if "push" in t["words"]
    )
    press("s" * (place - 1) + "iq", "topics", "--revisit")
    assert listed() == [3, 3]


def test_undo_takes_back_an_ignore_and_a_gift(press):
    assert press("ifgit\r1\ruuq", "topics").exit_code == 0
    assert listed() == [6, 3]
    assert run_json("gaps")["misroutes"] == []


def test_an_agents_first_skill_goes_where_the_agent_looks(tmp_path, monkeypatch):
    (tmp_path / "bare/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "bare")
    row = {"type": "user", "sessionId": "s", "cwd": str(Path.cwd()), "entrypoint": "cli"}
    messages = ({"uuid": p, "message": {"role": "user", "content": p}} for p in COMMITS + OTHERS)
    write_log(Path.home() / ".claude/projects/bare/s.jsonl", [row | one for one in messages])
    found = Project(from_=["claude"]).review_topics()
    path = found.start_skill("ship-it", "Commits and pushes.")
    assert path == Path.cwd() / ".claude/skills/ship-it/SKILL.md"
    found.triage.answer_alike(found.cards(found.topics[0])[:1], "ship-it")
    assert len(found.triage.write().written) == 1


def test_a_topic_is_not_named_by_the_words_of_a_single_phrase():
    commits = ["commit it quickly", "commit it", "commit it, zebra", "commit it, marvellous"]
    log([*commits, *(f"issue a VAT invoice {word}, commit it" for word in COMMITS), *OTHERS])
    (topic,) = [one for one in run_json("topics")["topics"] if one["phrase"] in commits]
    assert set(topic["words"]) <= {"commit", "it"}


def test_phrases_that_are_each_others_nearest_are_a_topic_though_their_likeness_is_low():
    # Four phrases at a cosine of 0.45 to one another, among a hundred that are like no other.
    meaning = np.eye(105, dtype=np.float32)[:104]
    meaning[:4] *= 0.55**0.5
    meaning[:4, -1] = 0.45**0.5
    wording = csr_array(meaning)
    groups = topics._groups(
        topics._drawn(wording, meaning), np.ones(104, int), topics._SAME_TOPIC[1]
    )
    assert [group.tolist() for group in groups] == [[0, 1, 2, 3]]
