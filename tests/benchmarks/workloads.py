"""The labelled tables in ../shared, and the logs that the ranking benchmarks make of them."""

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
    sys.exit(f"{CLINC}: not found. This benchmark needs the shared folder beside the checkout.")
sys.path.append(str(SHARED / "tools"))
make_workload = importlib.import_module("make_workload")


def write_log(rows, path, *, total, after=0):
    """Write `total` table rows as requests. With `after`, append to a log of that many requests."""
    rng = random.Random(after)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a" if after else "w", encoding="utf-8") as log:
        for index, row in enumerate(rows, after):
            event = make_workload.obs_row(row, index, after or total, rng)
            log.write(json.dumps(event, ensure_ascii=False) + "\n")
    return path
