"""Time trigmine against a bare DuckDB scan of the same log. See docs/benchmarks.md."""

import argparse
import compileall
import itertools
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import transcripts as claude_sessions
from tests.benchmarks import workloads
from tests.benchmarks.processes import Cost, prompts, run
from tests.benchmarks.workloads import CLINC, print_header, print_row, write_log

HERE = Path(__file__).resolve().parent
TRIGMINE = Path(sys.executable).with_name("trigmine")
PLAIN_ROWS = 100_000


class Project:
    """A scratch folder with its own skills, cases and cache, so the workload is only read."""

    def __init__(self, folder, options):
        self.folder, self.options, self.rows = folder, options, options.rows
        self.log = options.workload / "logs" / "obs.jsonl"
        self.skills = shutil.copytree(options.workload / "skills", folder / "skills")
        self.skill = options.skill or min(skill.name for skill in self.skills.iterdir())
        self._cache = folder / "cache"
        self._env = os.environ | {"HOME": str(folder), "TRIGMINE_CACHE_DIR": str(self._cache)}

    def run(self, *command):
        return run(list(map(str, command)), self.folder, self._env)

    def floor(self, *options):
        return self.run(sys.executable, HERE / "floor.py", self.log, *options)

    def gaps(self, log=None, options=()):
        return self.run(TRIGMINE, "gaps", *self._inputs(log), *options)

    def first_gaps(self, log=None):
        shutil.rmtree(self._cache, ignore_errors=True)
        return self.gaps(log)

    def suggest(self, log=None, keys=""):
        shutil.rmtree(self.folder / ".trigmine", ignore_errors=True)
        command = [str(TRIGMINE), "suggest", self.skill, *self._inputs(log)]
        return prompts(command, self.folder, self._env, keys)

    def log_of(self, name, rows, total):
        path = self.folder / f"{name}-{total}.jsonl"
        return path if path.exists() else write_log(rows, path, total=total)

    def resized(self, rows):
        return self.log_of("resized", workloads.long_tail(CLINC, rows), rows)

    def _inputs(self, log):
        return ["--logs", str(log or self.log), "--skills", "skills"]


# A case yields (label, cost), or (label, cost, the label of the row that is its base).
def floor(project):
    yield "Floor", project.floor()
    yield "Floor, needed columns declared", project.floor("--declared")


def gaps(project):
    yield "First `gaps`", project.first_gaps()
    yield "Warm `gaps`", project.gaps()
    yield "Warm `gaps --json`", project.gaps(options=["--json"])
    page = project.folder / "gaps.html"
    cost = project.gaps(options=["--html", page])
    yield f"Warm `gaps --html`, a page of {page.stat().st_size / 1e6:.1f} MB", cost
    fixture = project.skills / project.skill / "acceptance" / "TRIGGER_TESTS.md"
    text = fixture.read_text(encoding="utf-8")
    fixture.write_text(text.replace('\n- "', '\n- "one more phrase"\n- "', 1), encoding="utf-8")
    yield "Warm `gaps` after a fixture edit", project.gaps()
    fixture.write_text(text, encoding="utf-8")


def append(project):
    copy = shutil.copyfile(project.log, project.folder / "growing.jsonl")
    project.first_gaps(copy)
    added = project.rows // 100
    write_log(workloads.long_tail(CLINC, added, seed=1), copy, total=added, after=project.rows)
    yield "`gaps` after appending 1%", project.gaps(copy)
    copy.unlink()


def suggest(project):
    project.first_gaps()
    yield "First prompt, first time after `gaps`", project.suggest()[0]
    first, *later = project.suggest(keys="prs")
    yield "First prompt, again", first
    yield "Next prompt, median", median(later)
    yield "Next prompt, worst", max(later, key=lambda cost: cost.seconds)


def usage(project):
    yield "`--help`", project.run(TRIGMINE, "--help")


def scale(project):
    if project.options.large:
        rows, small, large = project.rows, project.log, project.resized(10 * project.rows)
    else:
        rows, small, large = project.rows // 10, project.resized(project.rows // 10), project.log
    label = "First `gaps`, {:,} rows".format
    yield label(rows), project.first_gaps(small)
    yield label(10 * rows), project.first_gaps(large), label(rows)


def one_route(project):
    label, few = "One route, {:,} phrases: {}".format, project.rows // 100
    for size in (few, 10 * few):
        log = project.log_of("unrelated", workloads.unrelated(size), size)
        costs = {"first `gaps`": project.first_gaps(log), "first prompt": project.suggest(log)[0]}
        for what, cost in costs.items():
            yield label(size, what), cost, label(few, what) if size > few else None


def plain(project):
    rows, piece = min(PLAIN_ROWS, project.rows), project.folder / "slice.jsonl"
    with project.log.open("rb") as log, piece.open("wb") as file:
        file.writelines(itertools.islice(log, rows))
    cost = project.run(sys.executable, HERE / "plain.py", piece, project.skills)
    scaled = Cost(cost.seconds * project.rows / rows, cost.megabytes)
    yield f"pandas and rapidfuzz, time scaled from {rows:,} rows", scaled


def transcripts(project):
    folder = project.folder / "transcripts"
    megabytes = max(1, project.rows // 2000)  # 1 GB beside the usual workload
    if not folder.exists():
        claude_sessions.write_sessions(folder, megabytes)
    scan = f"Bare scan of {megabytes:,} MB of transcripts"
    yield scan, project.run(sys.executable, "-c", claude_sessions.BARE_SCAN, folder)
    yield "First `gaps` on them", project.first_gaps(folder), scan
    yield "Warm `gaps` on them", project.gaps(folder), scan


CASES = {
    "floor": floor,
    "gaps": gaps,
    "append": append,
    "suggest": suggest,
    "help": usage,
    "scale": scale,
    "one-route": one_route,
    "plain": plain,
    "transcripts": transcripts,
}


def median(costs):
    """The median time, and the highest peak of memory."""
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


def measure(project, case):
    """Each row's cost and ratios. A machine's speed drifts, so the floor is timed beside them."""
    before = project.floor()
    rows = list(case(project))
    floor_seconds = (before.seconds + project.floor().seconds) / 2
    seconds = {label: cost.seconds for label, cost, *_ in rows}
    return [
        (label, cost, cost.seconds / floor_seconds, any(base) and cost.seconds / seconds[base[0]])
        for label, cost, *base in rows
    ]


def report(project, names):
    print_header(f"Case ({project.rows:,} rows)", "Seconds", "× floor", "Peak MB", "× its base")
    for name in dict.fromkeys(names):
        runs = [measure(project, CASES[name]) for _ in range(project.options.repeat)]
        for repeats in zip(*runs, strict=True):
            labels, costs, ratios, growths = zip(*repeats, strict=True)
            cost, ratio = median(costs), statistics.median(ratios)
            growth = f"{statistics.median(growths):.1f}" if any(growths) else ""
            cells = f"{cost.seconds:.3f}", f"{ratio:.2f}", f"{cost.megabytes:.0f}", growth
            print_row(labels[0], *cells)


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workload", type=Path, required=True, metavar="DIR", help="built if it is absent")
    add("--rows", type=positive, default=2_000_000, help="of a workload that has to be built")
    add("--only", action="append", choices=CASES, help="just this case; repeatable")
    add("--repeat", type=positive, default=3, help="runs of each case (default 3)")
    add("--large", action="store_true", help="scale up to 10 times the workload")
    add("--skill", help="the skill to review (default: the first by name)")
    options = parser.parse_args()
    options.workload = options.workload.resolve()
    log = options.workload / "logs" / "obs.jsonl"
    if not log.exists():
        workloads.make_workload.build(CLINC, options.workload, options.rows)
    with log.open("rb") as file:  # which also brings it into the page cache
        options.rows = sum(1 for _ in file)
    for package in ("miner", "authoring"):  # as an install does, unless it is editable
        compileall.compile_dir(HERE.parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        report(Project(Path(folder), options), options.only or CASES)


if __name__ == "__main__":
    main()
