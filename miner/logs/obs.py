"""The OBS routing log."""

from miner.logs.adapter import NO_FIELDS, Selection, TableAdapter
from miner.logs.content import Content
from miner.logs.sql import json_lines
from miner.query import ReadOptions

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
    # The first two tests settle nearly every row without splitting off the version.
    name = f"{score}.skill_name"
    return (
        f"CASE WHEN {name} = chosen THEN true WHEN {name} IS NULL OR chosen IS NULL THEN false "
        f"ELSE split_part({name}, '@', 1) = split_part(chosen, '@', 1) END"
    )


def _select(content: Content, options: ReadOptions) -> Selection:
    best, second, third = "rule_scores[1]", "rule_scores[2]", "rule_scores[3]"
    return Selection(
        columns={
            "reason": f"CASE WHEN kind IS NULL THEN '{NO_FIELDS}' "
            f"WHEN kind <> '{_KIND}' THEN 'other_kind' END",
            "phrase": "query",
            "routes": "chosen",
            "confidence": f"""CASE
                WHEN {_is_chosen("llm_pick")} THEN llm_pick.confidence
                WHEN best_leads THEN best.confidence
                WHEN {_is_chosen(second)} THEN {second}.confidence
                WHEN {_is_chosen(third)} THEN {third}.confidence END""",
            "runner_up": "rival.skill_name",
            "runner_up_confidence": "rival.confidence",
            "hesitated": "path_taken = 'ask' OR path_taken = 'cascade_then_ask'",
            "time": "ts_ns_start",
            "user": "subject_id_hash16",
            "tenant": "tenant_id",
            "persona": "persona_key",
            "id": "request_id",
        },
        source=f"""(
            SELECT *, {_is_chosen("best")} AS best_leads,
                rule_scores[1 + best_leads::INTEGER] AS rival
            FROM (SELECT *, if(path_taken = 'defer', NULL, coalesce(invocation_result.skill_name,
                      llm_pick.skill_name, best.skill_name)) AS chosen
                  FROM (SELECT *, {best} AS best FROM {json_lines(content, _FIELDS)})))""",
    )


OBS = TableAdapter("obs", lambda content: content.contains(b'"cuo.'), _select, line_by_line=True)
