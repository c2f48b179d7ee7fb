"""The labelled tables in ../shared, and the synthetic logs that the benchmarks make of them."""

import importlib
import json
import random
import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"
ROUTED = SHARED / "data" / "routed"
CLINC = ROUTED / "clinc150.traffic.csv"
DATA_SETS = {"sofmattress": sorted(ROUTED.glob("sofmattress-*.traffic.csv")), "clinc150": [CLINC]}

if not CLINC.exists():
    sys.exit(f"{CLINC}: not found. The benchmarks need the shared folder beside the checkout.")
sys.path.append(str(SHARED / "tools"))
make_workload = importlib.import_module("make_workload")


def write_log(rows, path, *, total, after=0):
    """Write `total` table rows as requests. With `after`, they follow that many in the file."""
    rng = random.Random(after)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a" if after else "w", encoding="utf-8") as log:
        for index, row in enumerate(rows, after):
            event = make_workload.obs_row(row, index, after or total, rng)
            log.write(json.dumps(event, ensure_ascii=False) + "\n")
    return path


def long_tail(table, rows, seed=0):
    return make_workload.long_tail(make_workload.read_table(table), rows, random.Random(seed))


def unrelated(count):
    """Distinct runs of 5 to 12 random words, none of them routed."""
    table = make_workload.read_table(CLINC)
    words = sorted({word for row in table for word in row["phrase"].split() if word.isalpha()})
    rng, seen = random.Random(0), set()
    while len(seen) < count:
        phrase = " ".join(rng.choices(words, k=rng.randint(5, 12)))
        if hash(phrase) not in seen:
            seen.add(hash(phrase))
            yield {"phrase": phrase, "routed": "", "confidence": "0"}


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)  # noqa: T201


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))
