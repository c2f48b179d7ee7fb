from miner.ranking.pools import Pools
from miner.records import SkillProfile


def skill(name, *personas):
    return SkillProfile(name, personas=frozenset(personas))


def test_siblings_share_a_persona_or_a_name_stem():
    pools = Pools(
        [
            skill("task-author", "product"),
            skill("task-audit", "quality"),
            skill("prd-author", "product"),
            skill("invoice", "finance"),
        ],
        {},
    )
    assert pools.of("task-author", "task-audit") == "sibling"
    assert pools.of("task-author", "prd-author") == "sibling"
    assert pools.of("task-author", "invoice") == "other persona"
    assert pools.of("task-author", "unheard-of") == "other persona"
    assert pools.of("task-author", None) == "none"


def test_the_logs_decide_only_where_the_skill_declares_no_persona():
    logged = dict.fromkeys(["plan", "pay", "ship"], frozenset({"product"}))
    pools = Pools([skill("plan"), skill("pay", "finance"), skill("ship")], logged)
    assert pools.of("plan", "ship") == "sibling"
    assert pools.of("plan", "pay") == "other persona"


def test_a_persona_that_all_skills_share_is_ignored():
    pools = Pools([skill("plan", "genie"), skill("pay", "genie"), skill("ship")], {})
    assert pools.of("plan", "pay") == "other persona"
