import random
from collections import Counter

import numpy as np
import pytest

from authoring.catalog.loading import load_catalog
from miner.evidence.coverage import Coverage
from miner.evidence.traffic import Traffic, mine
from miner.query import LogQuery
from miner.ranking import beliefs
from miner.ranking.ranker import Ranker
from miner.records import QUEUES, Answer, Expectation, Label, SkillProfile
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
    rows = [row for route, texts in USUAL.items() for p in texts for row in obs_rows(2, p, route)]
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
        "like the requests routed to task-author; "
        "confidence 0.60 is low for this log; the router hesitated"
    )
    assert suspect.cluster.phrase == SUSPECT
    assert "task-audit" in suspect.why
    assert (missed.guesses[0], suspect.guesses[0]) == (SKILL, "task-audit")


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
        'like "split the epic into stories", a test for task-author'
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


def test_positives_are_ordered_by_traffic_and_skip_near_repeats():
    busy, reordered = "create tickets for the dark mode", "for the dark mode create tickets"
    rows = [*usual_rows(), *obs_rows(9, busy), *obs_rows(8, reordered)]
    rows += obs_rows(5, "create backlog tickets out of my notes")
    positives = phrases(queues_for(rows)["positive"])
    assert positives[:2] == [busy, "create backlog tickets out of my notes"]
    assert reordered not in positives


def test_answers_use_up_slots_and_undo_restores_the_queues():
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
    assert ALIKE[1] not in phrases(
        ranking.queues([Answer(first, "labelled", "task-audit")])["missed"]
    )
    assert ALIKE[1] in phrases(ranking.queues([Answer(first, "labelled", SKILL)])["missed"])


def test_ratified_cases_inform_later_reviews():
    rows = [*usual_rows(), obs_row(ALIKE[1], None)]
    ratified = [Expectation(SKILL, "a roadmap epic breakdown, wanted soon", True)]
    assert ALIKE[1] not in phrases(queues_for(rows)["missed"])
    candidate = find(queues_for(rows, ratified=ratified), ALIKE[1])
    assert candidate.queue == "missed"
    assert "which was picked for task-author" in candidate.why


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


def test_a_fixture_edit_compares_only_its_own_skill_again():
    write_log("obs.jsonl", usual_rows())
    embedded = []

    def embed(texts, progress=None):
        embedded.append(list(texts))
        return np.array([[1, "create" in text, "review" in text] for text in texts], float)

    embed.identity = "words"
    for phrase in "ab":
        coverage = Coverage(mine(LogQuery(("obs.jsonl",))), [Expectation("invoice", phrase, True)])
        Ranker(coverage, [], embed=embed).for_skill("invoice", limit=5).queues()
    _requests, *skill_texts = embedded
    assert skill_texts == [["invoice", "a", "task audit", "task author"], ["invoice", "b"]]


@pytest.fixture
def sample_ranker():
    catalog = load_catalog(REPO / "sample_logs" / "skills")
    query = LogQuery((str(REPO / "sample_logs" / "obs"),), skill_names=tuple(catalog.skills))
    return Ranker(Coverage(mine(query), catalog.expectations()), catalog.profiles())


def test_the_samples_show_a_misroute_and_draw_on_the_pools_in_turn(sample_ranker):
    queues = sample_ranker.for_skill(SKILL, limit=10).queues()
    assert "Break this PRD into tickets" in phrases(queues["missed"])
    assert {c.pool for c in queues["negative"][:2]} == {"sibling", "none"}


def test_all_skills_at_once_match_one_at_a_time_and_repeat_no_phrase(sample_ranker):
    skills = [SKILL, "task-audit", "task-to-tech-spec"]
    together = sample_ranker.queues_for(skills, limit=10, decided={})
    for skill in skills:
        assert together[skill] == sample_ranker.for_skill(skill, limit=10).queues()
        assert len(set(offered(together[skill]))) == len(offered(together[skill]))


def label(phrase, belongs):
    return Label(frozenset([key_digest(key_of(phrase))]), belongs)


def test_a_cluster_labelled_with_its_route_is_not_offered_as_a_mistake():
    labels = [label(MISSED, "task-audit"), label(SUSPECT, SKILL)]
    ranker = ranker_for(usual_rows(), labels=labels)
    queues = ranker.for_skill(SKILL, limit=10).queues()
    assert MISSED not in phrases(queues["missed"])
    assert queues["suspect"] == []
    assert {MISSED, SUSPECT}.isdisjoint(phrases(ranker.triage().cards([], 50)))


def test_an_earlier_label_affects_the_ranking_of_a_later_run():
    rows = [*usual_rows(), *(obs_row(phrase, None) for phrase in ALIKE)]
    assert ALIKE[1] not in phrases(ranker_for(rows).triage().cards([], 3))
    cards = ranker_for(rows, labels=[label(ALIKE[0], "invoice")]).triage().cards([], 3)
    assert next(c for c in cards if c.cluster.phrase == ALIKE[1]).guesses[0] == "invoice"


def test_triage_offers_each_phrase_once_and_the_misses_first():
    rows = [*usual_rows(), obs_row(MISSED, "invoice")]
    cards = ranker_for(rows).triage().cards([], 50)
    assert set(phrases(cards[:2])) == {MISSED, SUSPECT}
    assert len(set(phrases(cards))) == len(cards)


def test_small_talk_is_limited_to_a_small_share_of_triage():
    rng = random.Random(0)

    def noise():
        return " ".join("".join(rng.choices("bdfghjkmpqwxyz", k=7)) for _ in range(3))

    rows = [*usual_rows(), *(obs_row(noise(), "invoice", confidence=0.2) for _ in range(80))]
    rows += [obs_row(noise(), None) for _ in range(200)]
    rows += [obs_row(f"create tickets for {noise()[:15]}", None) for _ in range(16)]
    queues = Counter(card.queue for card in ranker_for(rows).triage().cards([], 15))
    assert queues == {"missed": 14, "suspect": 1}


def test_a_few_accidental_invocations_do_not_outweigh_the_name_and_the_description():
    fired = ["lets debug this", "debug the login crash", "debug why the build fails"]
    rows = [{"phrase": phrase, "route": "brainstorming"} for phrase in fired]
    rows.append({"phrase": "brainstorm: names for the new cli", "route": "brainstorming"})
    others = [p for texts in USUAL.values() for p in texts]
    wanted = "help me explore design ideas before we build the importer"
    rows += [{"phrase": p, "route": None} for p in (*others, "debug this test for me", wanted)]
    profile = SkillProfile("brainstorming", "Explore ideas and design options before building.")
    ranker = Ranker(Coverage(mine(LogQuery((str(write_log("log.jsonl", rows)),))), []), [profile])
    queues = ranker.for_skill("brainstorming", limit=5).queues()
    assert phrases(queues["missed"])[0] == wanted
    assert not any(phrase.startswith("brainstorm") for phrase in phrases(queues["suspect"]))


def test_a_long_prompt_is_ranked_by_what_it_asks():
    pasted = " ".join(f"2026-05-04 ERROR vat_invoice[{n}] invoice=acme/{n}" for n in range(40))
    phrase = f"create tickets for these failures: {pasted}"
    cards = ranker_for([*usual_rows()[:-6], obs_row(phrase, None)]).triage().cards([], 5)
    assert [card.guesses[0] for card in cards if card.cluster.phrase == phrase] == [SKILL]


def test_a_skill_that_the_model_may_not_invoke_is_never_guessed():
    traffic = mine(LogQuery((str(write_log("obs.jsonl", usual_rows())),)))
    profiles = [SkillProfile(p.name, is_invocable=p.name != SKILL) for p in PROFILES]
    ranker = Ranker(Coverage(traffic, []), profiles)
    assert ranker.for_skill(SKILL, limit=5).queues()["missed"] == []
    assert all(SKILL not in card.guesses for card in ranker.triage().cards([], 50))


def test_guesses_for_a_sample_do_not_depend_on_the_route():
    fixture = [Expectation(SKILL, USUAL[SKILL][0], True)]
    guesses = {
        ranker_for([obs_row(MISSED, route)], fixture).guesses_for([MISSED])[0]
        for route in (None, "invoice", SKILL)
    }
    assert [each[0] for each in guesses] == [SKILL]


def test_a_large_log_embeds_only_what_can_reach_a_queue(monkeypatch):
    monkeypatch.setattr(beliefs, "MAX_EMBEDDED", 10)
    sizes = []

    def embed(texts, progress=None):
        sizes.append(len(texts))
        return np.array([[1, "create" in text, "review" in text] for text in texts], float)

    embed.identity = "words"
    assert MISSED in phrases(queues_for(usual_rows(), embed=embed)["missed"])
    assert max(sizes) == 10
