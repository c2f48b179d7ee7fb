"""How often masking misses a detail, and how often it changes a harmless phrase.

    python -m tests.benchmarks.masking [PHRASES.jsonl ...]

Each line is {"text", "details", "kind"}. A phrase without details is harmless.
"""

import csv
import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from miner.text.masking import Masker
from tests.benchmarks.markdown import print_header, print_row

PHRASES = Path(__file__).with_name("masking_phrases.jsonl")
ROUTED = Path(__file__).resolve().parents[3] / "shared" / "data" / "routed"

mask = Masker().mask


def is_missed(detail, text, masked):
    """Whether the detail is still visible, or a part of it that occurs nowhere else in the text."""
    rest, left = text.replace(detail, " "), re.sub(r"\[REDACTED[A-Z0-9_-]*\]", " ", masked)
    runs = [run for run in re.findall(r"[^\W_]{4,}", detail) if run not in rest]
    return any(part in left for part in (detail, *runs))


def share(errors):
    return f"{sum(errors)} of {len(errors)} ({sum(errors) / len(errors):.1%})" if errors else ""


def report(path):
    missed, changed = defaultdict(list), defaultdict(list)
    with path.open(encoding="utf-8") as lines:
        for row in map(json.loads, filter(str.strip, lines)):
            text, masked = row["text"], mask(row["text"])
            missed[row["kind"]] += [is_missed(detail, text, masked) for detail in row["details"]]
            if not row["details"]:
                changed[row["kind"]].append(masked != text)
    print_header(path.name, "Details missed", "Harmless phrases changed")
    for kind in sorted(missed):
        print_row(kind, share(missed[kind]), share(changed[kind]))
    totals = ([error for kind in each.values() for error in kind] for each in (missed, changed))
    print_row("All", *map(share, totals))
    print()  # noqa: T201


def report_traffic(tables):
    print_header("Real traffic", "Phrases changed")
    for table in tables:
        with table.open(encoding="utf-8", newline="") as rows:
            phrases = {row["phrase"] for row in csv.DictReader(rows)}
        print_row(table.name.split(".")[0], share([mask(phrase) != phrase for phrase in phrases]))


if __name__ == "__main__":
    for path in [*map(Path, sys.argv[1:])] or [PHRASES]:
        report(path)
    if tables := sorted(ROUTED.glob("*.traffic.csv")):
        report_traffic(tables)
