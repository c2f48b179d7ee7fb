"""The OBS routing log."""

from miner.logs.adapter import NO_FIELDS, Adapter, Selection
from miner.logs.content import Content
from miner.logs.sql import json_lines

_KIND = "cuo.routing_decision"
_SCORE = "STRUCT(skill_name VARCHAR, confidence DOUBLE)"
_FIELDS = {
    "kind": "VARCHAR",
    "query": "VARCHAR",
    "rule_scores": f"{_SCORE}[]",
    "path_taken": "VARCHAR",
    "llm_pick": _SCORE,
    "invocation_result": "STRUCT(skill_name VARCHAR)",
    "tenant_id": "VARCHAR",
    "subject_id_hash16": "VARCHAR",
    "persona_key": "VARCHAR",
    "request_id": "VARCHAR",
    "ts_ns_start": "BIGINT",
}


def _is_chosen(score: str) -> str:
    # The first test settles nearly every row without splitting off the version.
    name = f"{score}.skill_name"
    return f"({name} = chosen OR split_part({name}, '@', 1) = split_part(chosen, '@', 1))"


def _select(content: Content) -> Selection:
    first, second, third = "rule_scores[1]", "rule_scores[2]", "rule_scores[3]"
    best_leads = f"chosen IS NOT NULL AND {_is_chosen('best')}"
    return Selection(
        columns={
            "reason": f"CASE WHEN kind IS NULL THEN '{NO_FIELDS}' "
            f"WHEN kind <> '{_KIND}' THEN 'other_kind' END",
            "phrase": "query",
            "routes": "chosen",
            "confidence": "CASE WHEN chosen IS NULL THEN NULL "
            + " ".join(
                f"WHEN {_is_chosen(score)} THEN {score}.confidence"
                for score in ("llm_pick", "best", "next", third)
            )
            + " END",
            "runner_up": f"if({best_leads}, next.skill_name, best.skill_name)",
            "runner_up_confidence": f"if({best_leads}, next.confidence, best.confidence)",
            "hesitated": "path_taken IN ('ask', 'cascade_then_ask')",
            "time": "ts_ns_start",
            "user": "subject_id_hash16",
            "tenant": "tenant_id",
            "persona": "persona_key",
            "id": "request_id",
        },
        source=f"""(
            SELECT *, {first} AS best, {second} AS next,
                if(path_taken = 'defer', NULL, coalesce(invocation_result.skill_name,
                    llm_pick.skill_name, {first}.skill_name)) AS chosen
            FROM {json_lines(content, _FIELDS)})""",
    )


OBS = Adapter("obs", lambda content: content.contains(b'"cuo.'), _select, line_by_line=True)
