import subprocess
import sys

import numpy as np
import pytest

from authoring.project.catalog import load_catalog
from miner.evidence.coverage import Coverage
from miner.evidence.records import QUEUES, Expectation, SkillProfile
from miner.evidence.traffic import Traffic
from miner.mine import mine
from miner.query import LogQuery
from miner.ranking.ranker import Answer, Ranker
from miner.text.keys import key_digest, key_of
from tests.support import REPO, obs_row, obs_rows, write_log

SKILL = "task-author"
PROFILES = [SkillProfile(name) for name in (SKILL, "task-audit", "invoice")]
USUAL = {
    SKILL: [
        "create tickets for the login page",
        "please create tickets from this brief",
        "we need new tickets, create them for search",
        "create engineering tickets covering payments",
        "could you create some tickets today",
    ],
    "task-audit": [
        "review the acceptance criteria",
        "please review these tickets for gaps",
        "are the acceptance criteria complete, review them",
        "review whether my criteria are testable",
    ],
    "invoice": [
        "issue a vat invoice for acme",
        "send the customer their vat invoice",
        "create an invoice with vat",
        "the march vat invoice needs issuing",
    ],
}
MISSED = "create tickets about the mobile onboarding"
SUSPECT = "review acceptance criteria before the sprint starts"
NO_QUEUES = {queue: [] for queue in QUEUES}


def usual_rows():
    rows = [row for route, said in USUAL.items() for p in said for row in obs_rows(2, p, route)]
    rows += [obs_row("what is the weather like", None), obs_row("concert tickets tonight", None)]
    return [
        *rows,
        *obs_rows(3, MISSED, "task-audit", confidence=0.6, runners_up=[(SKILL, 0.55)]),
        *obs_rows(3, SUSPECT, SKILL, confidence=0.6),
    ]


def ranker_for(rows, fixtures=(), **options):
    traffic = mine(LogQuery((str(write_log("obs.jsonl", rows)),)))
    return Ranker(Coverage(traffic, fixtures), PROFILES, **options)


def queues_for(rows, fixtures=(), skill=SKILL, decided=(), **options):
    ranker = ranker_for(rows, fixtures, **options)
    return ranker.for_skill(skill, limit=10, decided=decided).queues()


def phrases(candidates):
    return [candidate.cluster.phrase for candidate in candidates]


def offered(queues):
    return [phrase for candidates in queues.values() for phrase in phrases(candidates)]


def find(queues, phrase):
    return next(c for queue in queues.values() for c in queue if c.cluster.phrase == phrase)


def test_the_routers_mistakes_come_first_with_their_evidence():
    queues = queues_for(usual_rows())
    missed, suspect = queues["missed"][0], queues["suspect"][0]
    assert (missed.cluster.phrase, missed.cluster.route) == (MISSED, "task-audit")
    assert missed.why == (
        "task-author was a close runner-up (0.55 against 0.60); "
        "like requests confidently routed to task-author; "
        "confidence 0.60 is low for this log; the router hesitated"
    )
    assert suspect.cluster.phrase == SUSPECT
    assert "task-audit" in suspect.why
    assert min(missed.score, suspect.score) > 0  # log-odds


def test_queues_are_not_padded():
    queues = queues_for(usual_rows())
    assert phrases(queues["suspect"]) == [SUSPECT]
    assert "what is the weather like" not in offered(queues)
    assert "send the customer their vat invoice" not in offered(queues)


def test_why_quotes_the_nearest_fixture_phrase():
    fixture = [Expectation(SKILL, "split the epic into stories", True)]
    phrase = "kindly split our checkout epic into stories"
    queues = queues_for([*usual_rows(), obs_row(phrase, None)], fixture)
    assert find(queues, phrase).why == (
        'like "split the epic into stories", a fixture phrase for task-author; it got no route'
    )


def test_covered_requests_are_not_offered():
    fixture = [
        Expectation(SKILL, USUAL[SKILL][0], True),
        Expectation(SKILL, MISSED.upper(), True),
        Expectation(SKILL, "please review these tickets for gap", False, "task-audit"),
    ]
    settled = {USUAL[SKILL][0], MISSED, "please review these tickets for gaps"}
    assert settled <= set(offered(queues_for(usual_rows())))
    assert settled.isdisjoint(offered(queues_for(usual_rows(), fixture)))


def test_another_skills_positive_can_still_be_a_negative_here():
    phrase = "please review these tickets for gaps"
    queues = queues_for(usual_rows(), [Expectation("task-audit", phrase, True)])
    assert phrase in phrases(queues["negative"])


def test_a_case_on_any_variant_keeps_the_cluster_out():
    typo = MISSED.replace("mobile", "moble")
    rows = [*usual_rows(), obs_row(typo, "task-audit")]
    assert MISSED not in offered(queues_for(rows, decided={key_digest(key_of(typo))}))


def test_min_users_hides_rare_phrases_and_rare_variants():
    rows = [*usual_rows(), obs_row(MISSED.replace("mobile", "moble"), "task-audit")]
    queues = queues_for(rows, min_users=3)
    assert sorted(offered(queues)) == [MISSED, SUSPECT]
    assert len(find(queues, MISSED).cluster.variants) == 1


def test_positives_go_by_traffic_and_pass_over_near_repeats():
    busy, reordered = "create tickets for the dark mode", "for the dark mode create tickets"
    rows = [*usual_rows(), *obs_rows(9, busy), *obs_rows(8, reordered)]
    rows += obs_rows(5, "create backlog tickets out of my notes")
    positives = phrases(queues_for(rows)["positive"])
    assert positives[:2] == [busy, "create backlog tickets out of my notes"]
    assert reordered not in positives


def test_answers_use_up_places_and_undo_restores_the_queues():
    ranking = ranker_for(usual_rows()).for_skill(SKILL, limit=2)
    before = ranking.queues()
    after = ranking.queues([Answer(before["positive"][0], "skipped")])
    assert len(before["positive"]) == 2
    assert len(after["positive"]) == 1
    assert before["positive"][0].cluster.phrase not in offered(after)
    assert ranking.queues() == before


ALIKE = ["create a breakdown of the roadmap epic", "roadmap epic breakdown wanted by friday"]


def test_an_answer_reranks_the_phrases_like_it():
    rows = [*usual_rows(), obs_row(ALIKE[1], None)]
    rows.append(obs_row(ALIKE[0], "task-audit", confidence=0.6, runners_up=[(SKILL, 0.59)]))
    ranking = ranker_for(rows).for_skill(SKILL, limit=10)
    first = find(ranking.queues(), ALIKE[0])
    assert ALIKE[1] not in phrases(ranking.queues()["missed"])
    assert ALIKE[1] not in phrases(ranking.queues([Answer(first, "negative")])["missed"])
    assert ALIKE[1] in phrases(ranking.queues([Answer(first, "positive")])["missed"])


def test_ratified_cases_inform_later_reviews():
    rows = [*usual_rows(), obs_row(ALIKE[1], None)]
    ratified = [Expectation(SKILL, "a roadmap epic breakdown, wanted soon", True)]
    assert ALIKE[1] not in phrases(queues_for(rows)["missed"])
    candidate = find(queues_for(rows, ratified=ratified), ALIKE[1])
    assert candidate.queue == "missed"
    assert "a ratified case for task-author" in candidate.why


def test_embeddings_find_a_miss_that_shares_no_words():
    topics = [("create", "zerlege"), ("review",), ("invoice",), ("weather", "concert")]

    def embed(texts, progress=None):
        found = np.array([[any(w in text for w in t) for t in topics] for text in texts]) + 0.01
        return found / np.linalg.norm(found, axis=1, keepdims=True)

    embed.identity = "topics"
    rows = [*usual_rows(), obs_row("zerlege dies", None)]
    assert "zerlege dies" not in offered(queues_for(rows))
    assert "zerlege dies" in phrases(queues_for(rows, embed=embed)["missed"])


def test_a_log_without_confidences_is_ranked_by_wording():
    rows = usual_rows()
    for row in rows:
        row["rule_scores"] = [{"skill_name": s["skill_name"]} for s in row["rule_scores"][:1]]
    queues = queues_for(rows)
    assert queues["missed"][0].cluster.confidence is None
    assert (phrases(queues["missed"])[0], phrases(queues["suspect"])[0]) == (MISSED, SUSPECT)


def test_a_skill_with_no_traffic_and_no_fixture_is_found_by_its_name():
    queues = queues_for(usual_rows(), skill="weather")
    assert phrases(queues["missed"])[0] == "what is the weather like"
    assert queues["positive"] == queues["suspect"] == []


@pytest.mark.parametrize("phrase", ["plan my week", "👍", "?", "word " * 2000], ids=len)
def test_a_lone_request_is_a_positive(phrase):
    queues = queues_for([obs_row(phrase)])
    assert offered(queues) == phrases(queues["positive"])
    assert len(queues["positive"]) == 1


def test_nothing_to_offer_gives_four_empty_queues():
    no_logs = Ranker(Coverage(Traffic.empty(), []), [])
    assert no_logs.for_skill(SKILL, limit=5).queues() == NO_QUEUES
    assert queues_for([obs_row("hello", None)]) == NO_QUEUES
    assert queues_for([obs_row("plan it")], [Expectation(SKILL, "plan it", True)]) == NO_QUEUES


def test_a_fixture_edit_needs_no_new_fit():
    write_log("obs.jsonl", usual_rows())
    script = """
import sys
from miner.evidence.coverage import Coverage
from miner.evidence.records import Expectation
from miner.mine import mine
from miner.query import LogQuery
from miner.ranking.ranker import Ranker
coverage = Coverage(mine(LogQuery(("obs.jsonl",))), [Expectation("invoice", sys.argv[1], True)])
Ranker(coverage, []).for_skill("invoice", limit=5).queues()
print("scipy" in sys.modules)
"""
    runs = [subprocess.check_output([sys.executable, "-c", script, phrase]) for phrase in "ab"]
    assert [run.strip() for run in runs] == [b"True", b"False"]


@pytest.fixture
def sample_ranker():
    catalog = load_catalog(REPO / "sample_logs" / "skills")
    query = LogQuery((str(REPO / "sample_logs" / "obs"),), skill_names=tuple(catalog.skills))
    return Ranker(Coverage(mine(query), catalog.expectations()), catalog.profiles())


def test_the_samples_show_a_misroute_and_all_three_pools(sample_ranker):
    queues = sample_ranker.for_skill(SKILL, limit=10).queues()
    assert "Break this PRD into tickets" in phrases(queues["missed"])
    assert {c.pool for c in queues["negative"][:3]} == {"sibling", "other persona", "none"}


def test_all_skills_at_once_match_one_at_a_time_and_repeat_no_phrase(sample_ranker):
    skills = [SKILL, "task-audit", "task-to-tech-spec"]
    together = sample_ranker.queues_for(skills, limit=10, decided={})
    for skill in skills:
        assert together[skill] == sample_ranker.for_skill(skill, limit=10).queues()
        assert len(set(offered(together[skill]))) == len(offered(together[skill]))


def test_why_claims_no_likeness_where_no_word_is_shared():
    rows = [obs_row("split the epic", SKILL), obs_row("zzz qqq", "task-audit", confidence=0.3)]
    assert find(queues_for(rows), "zzz qqq").why.startswith("it is little like any skill")
