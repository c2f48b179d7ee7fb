import random
from collections import Counter

import numpy as np
import pytest

from authoring.catalog.loading import load_catalog
from miner.evidence.coverage import Coverage
from miner.evidence.traffic import Traffic, mine
from miner.query import LogQuery, no_progress
from miner.ranking import clusters, graph
from miner.ranking.likeness import Space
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
    return ranker.for_skill(skill, limit=10, decided=decided)(())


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
    before = ranking(())
    after = ranking([Answer(before["positive"][0], "skipped")])
    assert len(before["positive"]) == 2
    assert len(after["positive"]) == 1
    assert before["positive"][0].cluster.phrase not in offered(after)
    assert ranking(()) == before


ALIKE = ["create a breakdown of the roadmap epic", "roadmap epic breakdown wanted by friday"]


def test_an_answer_reranks_the_phrases_like_it():
    rows = [*usual_rows(), obs_row(ALIKE[1], None)]
    rows.append(obs_row(ALIKE[0], "task-audit", confidence=0.6, runners_up=[(SKILL, 0.59)]))
    ranking = ranker_for(rows).for_skill(SKILL, limit=10)
    first = find(ranking(()), ALIKE[0])
    assert ALIKE[1] not in phrases(ranking(())["missed"])
    assert ALIKE[1] not in phrases(ranking([Answer(first, "labelled", "task-audit")])["missed"])
    assert ALIKE[1] in phrases(ranking([Answer(first, "labelled", SKILL)])["missed"])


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
    traffic = mine(LogQuery((str(write_log("obs.jsonl", usual_rows())),)))
    ranker = Ranker(Coverage(traffic, []), [*PROFILES, SkillProfile("weather")])
    queues = ranker.for_skill("weather", limit=10)(())
    assert phrases(queues["missed"])[0] == "what is the weather like"
    assert queues["positive"] == queues["suspect"] == []


@pytest.mark.parametrize("phrase", ["plan my week", "👍", "?", "word " * 2000], ids=len)
def test_a_lone_request_is_a_positive(phrase):
    queues = queues_for([obs_row(phrase)])
    assert offered(queues) == phrases(queues["positive"])
    assert len(queues["positive"]) == 1


def test_nothing_to_offer_gives_four_empty_queues():
    no_logs = Ranker(Coverage(Traffic.empty(), []), [])
    assert no_logs.for_skill(SKILL, limit=5)(()) == NO_QUEUES
    assert queues_for([obs_row("hello", None)]) == NO_QUEUES
    assert queues_for([obs_row("plan it")], [Expectation(SKILL, "plan it", True)]) == NO_QUEUES


@pytest.fixture
def sample_ranker():
    catalog = load_catalog(REPO / "sample_logs" / "skills")
    query = LogQuery((str(REPO / "sample_logs" / "obs"),), skill_names=tuple(catalog.skills))
    return Ranker(Coverage(mine(query), catalog.expectations()), catalog.profiles())


def test_the_samples_show_their_commonest_misroute_first(sample_ranker):
    queues = sample_ranker.for_skill(SKILL, limit=10)(())
    assert phrases(queues["missed"])[0] == "Break this PRD into tickets"


def test_negatives_are_drawn_from_the_pools_in_turn():
    rows = usual_rows()
    for route in ("task-audit", "invoice"):
        for phrase in USUAL[route]:
            rows += obs_rows(
                9 if route == "task-audit" else 1, phrase, route, runners_up=[(SKILL, 0.89)]
            )
    labels = [
        label(phrase, route) for route in ("task-audit", "invoice") for phrase in USUAL[route]
    ]
    negatives = queues_for(rows, labels=labels)["negative"]
    assert [c.pool for c in negatives[:2]] == ["sibling", "other persona"]


def test_all_skills_at_once_match_one_at_a_time_and_repeat_no_phrase(sample_ranker):
    skills = [SKILL, "task-audit", "task-to-tech-spec"]
    together = sample_ranker.queues_for(skills, limit=10, decided={})
    for skill in skills:
        assert together[skill] == sample_ranker.for_skill(skill, limit=10)(())
        assert len(set(offered(together[skill]))) == len(offered(together[skill]))


def label(phrase, belongs):
    return Label(frozenset([key_digest(key_of(phrase))]), belongs)


def test_a_cluster_labelled_with_its_route_is_not_offered_as_a_mistake():
    labels = [label(MISSED, "task-audit"), label(SUSPECT, SKILL)]
    ranker = ranker_for(usual_rows(), labels=labels)
    queues = ranker.for_skill(SKILL, limit=10)(())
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
    rows += [obs_row(f"create tickets for {noise()[:15]}", None) for _ in range(30)]
    queues = Counter(card.queue for card in ranker_for(rows).triage().cards([], 25))
    assert queues == {"missed": 24, "suspect": 1}


def test_a_few_accidental_invocations_do_not_outweigh_the_name_and_the_description():
    fired = ["lets debug this", "debug the login crash", "debug why the build fails"]
    rows = [{"phrase": phrase, "route": "brainstorming"} for phrase in fired]
    rows.append({"phrase": "brainstorm: names for the new cli", "route": "brainstorming"})
    others = [p for texts in USUAL.values() for p in texts]
    wanted = "help me explore design ideas before we build the importer"
    rows += [{"phrase": p, "route": None} for p in (*others, "debug this test for me", wanted)]
    profile = SkillProfile("brainstorming", "Explore ideas and design options before building.")
    ranker = Ranker(Coverage(mine(LogQuery((str(write_log("log.jsonl", rows)),))), []), [profile])
    queues = ranker.for_skill("brainstorming", limit=5)(())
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
    assert ranker.for_skill(SKILL, limit=5)(())["missed"] == []
    assert all(SKILL not in card.guesses for card in ranker.triage().cards([], 50))


def test_guesses_for_a_sample_do_not_depend_on_the_route():
    fixture = [Expectation(SKILL, USUAL[SKILL][0], True)]
    guesses = {
        ranker_for([obs_row(MISSED, route)], fixture).guesses_for([MISSED])[0]
        for route in (None, "invoice", SKILL)
    }
    assert [each[0] for each in guesses] == [SKILL]


def agent_ranker(rows, profiles, fixtures=(), **options):
    rows = [{"phrase": phrase, "route": route} for phrase, route in rows]
    traffic = mine(LogQuery((str(write_log("log.jsonl", rows)),)))
    return Ranker(Coverage(traffic, fixtures), profiles, **options)


UNRELATED = [(phrase, None) for texts in USUAL.values() for phrase in texts]


def test_a_skill_named_with_an_everyday_word_does_not_attract_that_word():
    steering = ["continue", "please continue", "ok continue with the css", "continue fixing it"]
    wanted = "pick up the handoff from the previous session"
    about = 'Continue from a handoff that a previous session left. Use for "continue".'
    profile = SkillProfile("continue", about, triggers=("continue",))
    rows = [*UNRELATED, *((phrase, None) for phrase in (*steering * 5, wanted))]
    ranker = agent_ranker(rows, [profile])
    missed = ranker.for_skill("continue", limit=10)(())["missed"]
    for shown in map(phrases, (missed, ranker.triage().cards([], 10))):
        assert shown[0] == wanted
        assert set(shown).isdisjoint(steering)


def test_a_skill_with_only_an_everyday_name_can_still_be_reviewed():
    ranker = agent_ranker([("go", None), ("go on", "go")], [SkillProfile("go")])
    assert phrases(ranker.for_skill("go", limit=5)(())["positive"]) == ["go on"]
    assert ranker.guesses_for(["go"]) == [()]


def test_a_negative_lowers_the_requests_that_are_nearer_to_it_than_to_any_positive():
    phrase = "buy concert tickets for tonight"
    rows, positive = [*UNRELATED, (phrase, None)], Expectation(SKILL, "write tickets for it", True)
    negative = Expectation(SKILL, "tonight, buy me concert tickets", False)

    def chance(fixtures):
        beliefs = agent_ranker(rows, PROFILES, fixtures).beliefs
        return beliefs.all_chances[list(beliefs.clusters.phrase).index(phrase), 1]

    assert chance([positive, negative]) < chance([positive]) / 5


def test_an_answer_on_a_request_from_outside_the_queue_teaches_it_too():
    ranker = ranker_for([*usual_rows(), *(obs_row(phrase, None) for phrase in ALIKE)])
    (found,) = ranker.matching("Roadmap CREATE", (), 5)
    queue = ranker.triage(decided={key_digest(key_of(found.cluster.phrase))})
    cards = queue.cards([Answer(found, "labelled", "invoice")], 5)
    card = next(card for card in cards if card.cluster.phrase == ALIKE[1])
    assert card.guesses[0] == "invoice"
    assert "which you gave to invoice" in card.why


def test_a_search_finds_every_word_and_never_a_hidden_variant():
    typo = MISSED.replace("mobile", "moble")
    rows = [*usual_rows(), obs_row(typo, "task-audit"), obs_row("café 100% _off", None)]
    assert phrases(ranker_for(rows).matching("moble tickets", (), 5)) == [MISSED]
    assert ranker_for(rows, min_users=2).matching("moble", (), 5) == []
    for text in ("cafe", "%", "_OFF 100"):
        assert phrases(ranker_for(rows).matching(text, (), 5)) == ["café 100% _off"]
    assert ranker_for(rows).matching("'; -- 999", (), 5) == []


def test_a_search_reaches_the_clusters_that_a_large_log_does_not_rank(monkeypatch):
    monkeypatch.setattr(clusters, "MAX_CLUSTERS", 4)
    ranker = ranker_for(usual_rows())
    assert len(ranker.beliefs.clusters.id) == 4
    assert len(ranker.matching("e", (), 50)) == 17


def test_the_graph_of_a_large_log_finds_the_neighbours_of_a_small_one(monkeypatch):
    rng = random.Random(0)
    words = ["".join(rng.choices("bdfghjkmpqwxyz", k=7)) for _ in range(120)]
    texts = [" ".join(rng.sample(words[n % 20 * 6 : n % 20 * 6 + 6], 4)) for n in range(600)]
    _, vectors = Space.fitted(texts, None)
    exact = graph.Graph.of(vectors, no_progress)
    monkeypatch.setattr(graph, "_POOL_SIZE", 150)
    monkeypatch.setattr(graph, "_GROUP_SIZE", 20)
    bounded = graph.Graph.of(vectors, no_progress)
    assert (bounded.neighbours != np.arange(600)[:, None]).all()
    assert bounded.likeness.mean() > 0.95 * exact.likeness.mean()
