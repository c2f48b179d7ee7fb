"""The labelled logs of ../shared as projects, and agents' logs simulated from them."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

import trigmine
from miner.ranking.ranker import Ranker
from miner.text.keys import key_of, keys_of
from miner.text.masking import Masker
from tests.benchmarks.workloads import ROUTED, make_workload

# Simulated agents that rarely invoke a skill: the number of skills kept, the share of their
# requests that reach them, and the rate of random invocations.
AGENTS = {
    "sofmattress-bert": (21, 0.1, 0.008),
    "banking77": (12, 0.06, 0.015),
    "uipath": (12, 0.012, 0.02),
    "clinc150": (20, 0.1, 0.008),
}
AGENT_PROMPTS = 1500


@dataclass
class LabelledLog:
    family: str
    is_simulated: bool
    folder: Path
    rows: list  # (phrase, truth, route), with None for no skill

    def __post_init__(self):
        keys = keys_of([Masker().mask(phrase) for phrase, _, _ in self.rows])
        self.truths = {key: truth for key, (_, truth, _) in zip(keys, self.rows, strict=True)}

    @property
    def group(self):
        return self.family + " as an agent's" * self.is_simulated

    @property
    def skills(self):
        return sorted(path.name for path in (self.folder / "skills").iterdir())

    def truth(self, phrase):
        return self.truths.get(key_of(phrase))

    def project(self, semantic):
        return trigmine.Project(self.folder, semantic=semantic)

    def ranker(self, semantic, opinion_on=None):
        workspace = self.project(semantic).workspace
        coverage, profiles = workspace.coverage(), workspace.catalog.profiles()
        return Ranker(coverage, profiles, embed=workspace.embedder, opinion_on=opinion_on)


def labelled_logs(parent):
    for table in sorted(ROUTED.glob("*.traffic.csv")):
        name = table.name.split(".")[0]
        rows = [
            (row["phrase"], row["truth"] or None, make_workload.route_of(row) or None)
            for row in make_workload.read_table(table)
        ]
        if not (parent / name).exists():
            make_workload.build(table, parent / name)
        yield LabelledLog(name.split("-")[0], False, parent / name, rows)
        if name in AGENTS:
            yield _simulated_agent_log(name, parent, rows)


def _simulated_agent_log(name, parent, rows):
    """Simulate an agent's log: no fixtures, no confidences, and few invocations, some random."""
    rng, (kept, reached, chance) = random.Random(0), AGENTS[name]
    skills = sorted(rng.sample(sorted(p.name for p in (parent / name / "skills").iterdir()), kept))
    simulated = []
    for phrase, truth, _ in rng.sample(rows, min(len(rows), AGENT_PROMPTS)):
        truth = truth if truth in skills else None
        random_route = rng.choice(skills) if rng.random() < chance else None
        simulated.append(
            (phrase, truth, truth if truth and rng.random() < reached else random_route)
        )
    folder = parent / f"{name}-agent"
    if not folder.exists():
        for skill in skills:
            (folder / "skills" / skill).mkdir(parents=True)
            text = (parent / name / "skills" / skill / "SKILL.md").read_bytes()
            (folder / "skills" / skill / "SKILL.md").write_bytes(text)
        (folder / "logs").mkdir()
        with (folder / "logs" / "log.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("phrase", "route"), *((p, r) for p, _, r in simulated)])
    return LabelledLog(name.split("-")[0], True, folder, simulated)
