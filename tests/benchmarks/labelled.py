"""A mined log beside the `truth` column, which trigmine itself never sees."""

import tempfile
from pathlib import Path

from authoring.project.catalog import load_catalog
from miner.evidence.coverage import Coverage
from miner.mine import mine
from miner.query import LogQuery
from miner.ranking.ranker import Ranker
from miner.text.keys import key_of, keys_of
from miner.text.masking import Masker
from tests.benchmarks.workloads import make_workload, write_log


class LabelledLog:
    def __init__(self, table, rows):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            examples = make_workload.read_table(make_workload.examples_for(table))
            make_workload.write_catalog(examples, folder / "skills")
            catalog = load_catalog(folder / "skills")
            self.skills, self._profiles = sorted(catalog.skills), catalog.profiles()
            log = write_log(rows, folder / "obs.jsonl", total=len(rows))
            query = LogQuery((str(log),), skill_names=tuple(self.skills), use_cache=False)
            self.traffic = mine(query)
            self.coverage = Coverage(self.traffic, catalog.expectations())
        truths = {row["phrase"]: row["truth"] or None for row in rows}
        keys = keys_of(list(map(Masker().mask, truths)))
        self._truths = dict(zip(keys, truths.values(), strict=True))

    def truth(self, phrase):
        return self._truths[key_of(phrase)]

    def mistakes(self):
        """The route and the truth of each misrouted phrase."""
        rows, routes = self.traffic.rows, self.traffic.routes
        pairs = zip(rows.key, rows.route.tolist(), strict=True)
        routed = [(routes[route], self._truths[key]) for key, route in sorted(set(pairs))]
        return [(route, truth) for route, truth in routed if route != truth]

    def ranker(self, ratified=()):
        return Ranker(self.coverage, self._profiles, ratified=ratified)
