"""The floor: a bare DuckDB scan of an OBS log, grouped by phrase and route."""

import sys

import duckdb

DECLARED = """, columns = {
    kind: 'VARCHAR', query: 'VARCHAR', path_taken: 'VARCHAR',
    rule_scores: 'STRUCT(skill_name VARCHAR)[]', llm_pick: 'STRUCT(skill_name VARCHAR)',
    invocation_result: 'STRUCT(skill_name VARCHAR)'
}"""
SCAN = """
    SELECT count(*), sum(requests) FROM (
        SELECT query, count(*) AS requests, CASE WHEN path_taken <> 'defer' THEN split_part(
            coalesce(invocation_result.skill_name, llm_pick.skill_name::VARCHAR,
                     rule_scores[1].skill_name), '@', 1) END AS route
        FROM read_json(?, format = 'newline_delimited' {columns})
        WHERE kind = 'cuo.routing_decision' GROUP BY ALL
    )
"""

if __name__ == "__main__":
    scan = SCAN.format(columns=DECLARED if "--declared" in sys.argv else "")
    sys.stdout.write(f"{duckdb.execute(scan, [sys.argv[1]]).fetchone()}\n")
