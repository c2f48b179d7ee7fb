"""The OBS routing log."""

from dataclasses import replace
from itertools import islice
from typing import Any

from miner.logs.adapter import NO_FIELDS, Selection, TableAdapter
from miner.logs.content import Content
from miner.logs.json_lines import parse_object
from miner.logs.sql import json_lines
from miner.logs.tables.columns import usual_columns
from miner.logs.tables.documents import as_lines, first_rows, is_document
from miner.query import ReadOptions

_MOST_MENTIONS = 100
_KIND = "cuo.routing_decision"
_SCORE = "STRUCT(skill_name VARCHAR, confidence DOUBLE)"
FIELDS = {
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
    return select_from(json_lines(content, FIELDS))


def select_from(scan: str) -> Selection:
    """`scan` has the columns of FIELDS."""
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
                  FROM (SELECT *, {best} AS best FROM {scan})))""",
    )


def _is_obs_row(row: dict[str, Any]) -> bool:
    is_flattened = "path_taken" not in row and usual_columns("route", row)
    return str(row.get("kind")).startswith("cuo.") and not is_flattened


def _has_obs_lines(content: Content) -> bool:
    if content.is_binary:
        return False
    if any(map(_is_obs_row, content.first_objects)):
        return True
    # Any number of rows of other kinds may come first.
    mentions = islice(content.lines_with(f'"{_KIND}"'.encode()), _MOST_MENTIONS)
    return any(_is_obs_row(parse_object(line) or {}) for line in mentions)


OBS = TableAdapter("obs", _has_obs_lines, _select, line_by_line=True)
OBS_JSON = TableAdapter(
    "obs-json",
    lambda content: is_document(content) and any(map(_is_obs_row, first_rows(content))),
    lambda content, options: replace(_select(as_lines(content), options), has_lines=False),
)
