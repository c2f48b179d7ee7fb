"""The OBS routing log."""

from dataclasses import replace
from itertools import islice
from typing import Any

from miner.logs.adapter import NO_FIELDS, Batch, Selection, TableAdapter, any_layout
from miner.logs.content import Content
from miner.logs.json_lines import object_at, parse_object
from miner.logs.tables.columns import columns_by_name
from miner.logs.tables.json_rows import as_lines, first_rows, is_document

_MAX_LINES_CHECKED = 100
_KIND = "cuo.routing_decision"
_SCORE = "STRUCT(skill_name VARCHAR, confidence DOUBLE)"
_ROW = {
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
# CyberOS's audit log nests the row under `extra`, and adds its own timestamp.
FIELDS = _ROW | {
    "extra": f"STRUCT({', '.join(f'{name} {kind}' for name, kind in _ROW.items())})",
    "ts_ns": "BIGINT",
}


def _is_chosen(score: str) -> str:
    # The first two conditions decide nearly every row, without the cost of splitting off the
    # version.
    name = f"{score}.skill_name"
    return (
        f"CASE WHEN {name} = chosen THEN true WHEN {name} IS NULL OR chosen IS NULL THEN false "
        f"ELSE split_part({name}, '@', 1) = split_part(chosen, '@', 1) END"
    )


def _select(batch: Batch) -> Selection:
    folders = batch.folder_columns()
    fields = (
        f"coalesce({name}, {folders[name]}) AS {name}"
        if name in folders and kind == "VARCHAR"
        else name
        for name, kind in FIELDS.items()
    )
    columns = f"{', '.join(fields)}, {batch.place} AS file_index"
    return select_from(f"(SELECT {columns} FROM {batch.json_lines(FIELDS)})")


def select_from(scan: str) -> Selection:
    """Maps OBS rows onto the request columns. `scan` must have the columns of FIELDS."""
    best, second, third = "rule_scores[1]", "rule_scores[2]", "rule_scores[3]"
    unwrapped = ", ".join(f"if(extra.kind IS NULL, {n}, extra.{n}) AS {n}" for n in _ROW)
    scan = f"(SELECT * REPLACE ({unwrapped}) FROM {scan})"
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
            "time": "coalesce(ts_ns_start, ts_ns)",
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


def is_obs_row(row: dict[str, Any]) -> bool:
    row = extra if "kind" in (extra := object_at(row, "extra")) else row
    is_flattened = "path_taken" not in row and columns_by_name("route", row)
    return str(row.get("kind")).startswith("cuo.") and not is_flattened


def _has_obs_lines(content: Content) -> bool:
    if content.is_binary:
        return False
    if any(map(is_obs_row, content.first_objects)):
        return True
    # Any number of rows of other kinds may come first.
    mentions = islice(content.lines_with(f'"{_KIND}"'.encode()), _MAX_LINES_CHECKED)
    return any(is_obs_row(parse_object(line) or {}) for line in mentions)


OBS = TableAdapter("obs", _has_obs_lines, _select, line_by_line=True, layout=any_layout)
OBS_JSON = TableAdapter(
    "obs-json",
    lambda content: is_document(content) and any(map(is_obs_row, first_rows(content))),
    lambda batch: replace(_select(as_lines(batch)), has_lines=False),
    layout=any_layout,
)
