"""The speed baseline ("floor"): a bare DuckDB scan of an OBS log, grouped by phrase and route."""

import sys

import duckdb

SCAN = """
    SELECT count(*), sum(requests) FROM (
        SELECT query, rule_scores[1].skill_name AS route, count(*) AS requests
        FROM read_json(?, format = 'newline_delimited', columns = {
            query: 'VARCHAR', rule_scores: 'STRUCT(skill_name VARCHAR, confidence DOUBLE)[]'})
        GROUP BY ALL)
"""

if __name__ == "__main__":
    sys.stdout.write(f"{duckdb.execute(SCAN, [sys.argv[1]]).fetchone()}\n")
