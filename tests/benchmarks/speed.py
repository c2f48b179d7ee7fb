"""Time trigmine against a bare scan of the same logs. See CONTRIBUTING.md."""

import argparse
import compileall
import os
import shutil
import statistics
import sys
import tempfile
from functools import cached_property
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE

from miner.ranking.model_files import DEFAULT_MODEL, needs_download
from tests.benchmarks import synthetic
from tests.benchmarks import transcripts as claude_sessions
from tests.benchmarks.markdown import print_header, print_row
from tests.benchmarks.processes import Cost, prompts, run

HERE = Path(__file__).resolve().parent
DEFAULT_ROWS = 2_000_000


class Scratch:
    """A folder with its own skills, cases and cache, so the workload is only read."""

    def __init__(self, folder, options):
        self.folder, self.options, self.rows = folder, options, options.rows
        self.log = options.workload / "logs" / "obs.jsonl"
        shutil.copytree(options.workload / "skills", folder / "skills")
        self.skills = sorted(skill.name for skill in (folder / "skills").iterdir())
        self._cache = folder / "cache"
        self._env = os.environ | {"HOME": str(folder), "TRIGMINE_CACHE_DIR": str(self._cache)}
        # No model can be found or offered, so a case ranks by wording unless it is given the model.
        self._env |= {"HF_HOME": str(folder), "HF_HUB_CACHE": str(folder), "HF_HUB_OFFLINE": "1"}
        self._env_with_model = self._env | {"HF_HUB_CACHE": HF_HUB_CACHE}

    def run(self, *command, env=None):
        return run(list(map(str, command)), self.folder, env or self._env)

    def trigmine(self, *arguments):
        return self.run(*self.options.command, *arguments)

    def floor(self, logs):
        return self.run(sys.executable, HERE / "floor.py", logs)

    def gaps(self, log=None, options=()):
        return self.trigmine("gaps", *self._inputs(log), *options)

    def clear_cache(self):
        shutil.rmtree(self._cache, ignore_errors=True)

    def first_gaps(self, log=None):
        self.clear_cache()
        return self.gaps(log)

    def suggest(self, log=None, keys="", cases=0):
        shutil.rmtree(self.folder / ".trigmine", ignore_errors=True)
        if cases:
            phrases = (request.phrase for request in self.traffic.unrelated(cases))
            synthetic.write_cases(phrases, self.skills, self.folder / ".trigmine")
        command = [*self.options.command, "suggest", self.skills[0], *self._inputs(log)]
        return prompts(command, self.folder, self._env, keys)

    def by_meaning(self, *arguments, keys=""):
        shutil.rmtree(self.folder / ".trigmine", ignore_errors=True)
        command = [*self.options.command, *arguments, "--semantic", *self._inputs(None)]
        return prompts(command, self.folder, self._env_with_model, keys)

    def on_transcripts(self, *arguments):
        """Runs with the model at hand, as an agent's user who has reviewed before would."""
        inputs = ["--logs", self.transcripts, "--skills", self.transcripts.with_name("skills")]
        return self.run(*self.options.command, *arguments, *inputs, env=self._env_with_model)

    @cached_property
    def transcripts(self):
        project = self.options.workload / "agent"
        if not project.exists():
            claude_sessions.write_project(project, self.scaled(claude_sessions.FILES))
        return project / "transcripts"

    @cached_property
    def traffic(self):
        return synthetic.Traffic()

    def sample(self, count):
        return synthetic.more_of(self.log, count)

    def scaled(self, count):
        """`count`, scaled down in proportion if the workload is smaller than the default."""
        return max(1, count * min(self.rows, DEFAULT_ROWS) // DEFAULT_ROWS)

    def log_of(self, name, requests, total):
        path = self.folder / f"{name}-{total}.jsonl"
        return path if path.exists() else synthetic.write_log(requests, path, total=total)

    def _inputs(self, log):
        return ["--logs", str(log or self.log), "--skills", "skills"]


# A case yields (label, cost), or (label, cost, label of the row to compare it with).
def gaps(scratch):
    yield "First `gaps`", scratch.first_gaps()
    yield "`gaps`, nothing changed", scratch.gaps()


def append(scratch):
    copy = shutil.copyfile(scratch.log, scratch.folder / "growing.jsonl")
    scratch.first_gaps(copy)
    added = scratch.rows // 100
    synthetic.write_log(scratch.sample(added), copy, total=added, after=scratch.rows)
    yield "`gaps` after 1% is appended", scratch.gaps(copy)
    copy.unlink()


def long_prompts(scratch):
    count = scratch.scaled(200)
    log = scratch.log_of("long", scratch.traffic.long_prompts(scratch.sample(count), 20_000), count)
    yield f"First `gaps` on {count} prompts of 20 KB", scratch.first_gaps(log)


def many_files(scratch):
    count = scratch.scaled(1000)
    requests = list(scratch.sample(5 * count))
    one = synthetic.write_table(requests, scratch.folder / "one.csv")
    for number in range(count):
        synthetic.write_table(requests[number::count], scratch.folder / "many" / f"{number}.csv")
    base = f"One CSV file of {len(requests):,} rows"
    yield base, scratch.first_gaps(one)
    yield f"{count:,} CSV files of five rows", scratch.first_gaps(scratch.folder / "many"), base


def many_cases(scratch):
    scratch.suggest()  # fills the cache
    label, few = "First prompt with {:,} cases".format, scratch.scaled(5000)
    yield label(few), scratch.suggest(cases=few)[0]
    yield label(10 * few), scratch.suggest(cases=10 * few)[0], label(few)


def review(scratch):
    scratch.first_gaps()
    yield "First prompt of the first review", scratch.suggest()[0]
    first, *later = scratch.suggest(keys="prs")
    yield "First prompt of a later review", first
    yield "Next prompt, median", median(later)


def has_model():
    if missing := needs_download(DEFAULT_MODEL):
        sys.stderr.write("Skipped ranking by meaning: run any review with --semantic first.\n")
    return not missing


def meaning(scratch):
    if not has_model():
        return
    scratch.clear_cache()
    yield "By meaning: first card of `triage`, empty cache", scratch.by_meaning("triage")[0]
    first, *later = scratch.by_meaning("triage", keys="00s")
    yield "By meaning: first card of a later `triage`", first
    yield "By meaning: next card, median", median(later)
    yield "By meaning: next card, slowest", max(later, key=lambda cost: cost.seconds)
    yield "By meaning: then `suggest`", scratch.by_meaning("suggest", scratch.skills[0])[0]


def page(scratch):
    scratch.gaps()
    cost = scratch.gaps(options=["--html", "gaps.html"])
    megabytes = (scratch.folder / "gaps.html").stat().st_size / 1e6
    yield f"`gaps --html`, nothing changed, a page of {megabytes:.1f} MB", cost


def usage(scratch):
    yield "`--help`", scratch.trigmine("--help")


def one_route(scratch):
    label, few = "One route, {:,} phrases: {}".format, scratch.scaled(20_000)
    for size in (few, 10 * few):
        log = scratch.log_of("unrelated", scratch.traffic.unrelated(size), size)
        costs = {"first `gaps`": scratch.first_gaps(log), "first prompt": scratch.suggest(log)[0]}
        for what, cost in costs.items():
            yield label(size, what), cost, label(few, what) if size > few else None


def transcripts(scratch):
    sizes = [path.stat().st_size for path in scratch.transcripts.rglob("*.jsonl")]
    label = f"First `gaps` on {len(sizes)} transcripts, {sum(sizes) / 1e6:.0f} MB"
    scratch.clear_cache()
    yield label, scratch.on_transcripts("gaps")
    yield "`gaps` on them, nothing changed", scratch.on_transcripts("gaps")
    if has_model():
        card = scratch.on_transcripts("triage", "--json", "--limit", "1", "--semantic")
        yield "Then the first card by meaning", card


CASES = {
    "gaps": gaps,
    "append": append,
    "long-prompts": long_prompts,
    "many-files": many_files,
    "many-cases": many_cases,
    "review": review,
    "meaning": meaning,
    "html": page,
    "help": usage,
    "one-route": one_route,
    "transcripts": transcripts,
}


def median(costs):
    """The median times, and the highest peak of memory."""
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        statistics.median(cost.cpu_seconds for cost in costs),
        max(cost.megabytes for cost in costs),
    )


def measure(scratch, case, logs, floors):
    """Each row's cost and ratios. A machine's speed drifts, so the floor is timed between runs."""
    rows = list(case(scratch))
    floors.append(scratch.floor(logs))
    floor = median(floors[-2:]).seconds
    seconds = {label: cost.seconds for label, cost, *_ in rows}
    return [
        (label, cost, cost.seconds / floor, any(base) and cost.seconds / seconds[base[0]])
        for label, cost, *base in rows
    ]


def report(scratch, names):
    def show(label, cost, ratio, growth=""):
        times = (f"{value:.2f}" for value in (cost.seconds, cost.cpu_seconds, ratio))
        print_row(label, *times, f"{cost.megabytes:.0f}", growth)

    print_header(
        f"Case ({scratch.rows:,} rows)",
        "Seconds",
        "CPU seconds",
        "× floor",
        "Peak MB",
        "× its base",
    )
    for name in dict.fromkeys(names):
        case = CASES[name]
        logs = scratch.transcripts if case is transcripts else scratch.log
        scratch.floor(logs)  # brings them into the page cache
        floors = [scratch.floor(logs)]
        runs = [measure(scratch, case, logs, floors) for _ in range(scratch.options.repeats)]
        for repeats in zip(*runs, strict=True):
            labels, costs, ratios, growths = zip(*repeats, strict=True)
            growth = f"{statistics.median(growths):.1f}" if any(growths) else ""
            show(labels[0], median(costs), statistics.median(ratios), growth)
        show(f"Floor of `{name}`", median(floors), 1)


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--workload", type=Path, required=True, metavar="DIR", help="built if it is absent")
    add("--rows", type=positive, default=DEFAULT_ROWS, help="of a workload that has to be built")
    add("--only", action="append", choices=CASES, help="just this case; repeatable")
    add("--repeats", type=positive, default=3, help="runs of each case (default 3)")
    add("--trigmine", type=Path, metavar="PATH", help="measure this installed command instead")
    options = parser.parse_args()
    options.workload = options.workload.resolve()
    log = options.workload / "logs" / "obs.jsonl"
    if not log.exists():
        synthetic.write_workload(options.workload, options.rows)
    with log.open("rb") as file:
        options.rows = sum(1 for _ in file)
    if options.trigmine:
        options.command = [str(options.trigmine.resolve())]
        os.environ.pop("PYTHONPATH", None)
    else:
        # What the installed command runs. `-m trigmine` would load the whole Python API first.
        options.command = [str(Path(sys.executable).with_name("trigmine"))]
        os.environ["PYTHONPATH"] = str(HERE.parents[1])
        for package in ("miner", "authoring", "trigmine"):  # as an install does, unless editable
            compileall.compile_dir(HERE.parents[1] / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        report(Scratch(Path(folder), options), options.only or CASES)


if __name__ == "__main__":
    main()
