"""The speed baselines ("floors"): a bare reading of the same logs, which does nothing more."""

import sys
from pathlib import Path

SCAN = """
    SELECT count(*), sum(requests) FROM (
        SELECT query, rule_scores[1].skill_name AS route, count(*) AS requests
        FROM read_json(?, format = 'newline_delimited', columns = {
            query: 'VARCHAR', rule_scores: 'STRUCT(skill_name VARCHAR, confidence DOUBLE)[]'})
        GROUP BY ALL)
"""


# Each floor imports its own library, so that neither pays for the other's.
def scan_log(path):
    """A bare DuckDB scan of an OBS log, grouped by phrase and route."""
    import duckdb

    duckdb.execute(SCAN, [str(path)]).fetchone()


def parse_transcripts(folder):
    """orjson on every line, in one process."""
    import orjson

    for path in folder.rglob("*.jsonl"):
        with path.open("rb", buffering=2**18) as file:
            for line in file:
                orjson.loads(line)


if __name__ == "__main__":
    logs = Path(sys.argv[1])
    (parse_transcripts if logs.is_dir() else scan_log)(logs)
