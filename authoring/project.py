"""`Project`: every operation that a command offers.

Each operation imports its own machinery, so that `import trigmine` and `--help` stay quick.
"""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from authoring.files import FileError
from authoring.permissions import Ask
from authoring.routers.options import DEFAULT_PROBES, DEFAULT_RUNS, Consent, RunOptions
from authoring.setting_values import GivenValue, checked_count, read_folder
from authoring.workspace import ProgressFactory, Workspace

if TYPE_CHECKING:
    import pandas as pd

    from authoring.catalog.skills import Skill
    from authoring.lint.findings import LintReport, Repairs
    from authoring.outputs import Overwrite
    from authoring.reports.model import GapReport
    from authoring.reports.sources import LogReport
    from authoring.review.adding import AddOutcome
    from authoring.review.candidates import Suggestions
    from authoring.review.conflicts import Conflicts, Settled
    from authoring.review.imports import ImportPlan, MarksImport, SetImport
    from authoring.review.sample import Sample
    from authoring.review.skill_review import SkillReview
    from authoring.review.triage import Triage
    from authoring.routers.choice import RouterSpec
    from authoring.routers.options import ModelOptions
    from authoring.state.baseline import Baseline
    from authoring.state.ledger import LedgerRow, TrustReport
    from authoring.state.scrub import Scrubbed
    from authoring.temper.options import Gate, Match
    from authoring.temper.results import Round, TemperAudit, TemperedSkill, TemperRun, TreeReport
    from authoring.temper.signoff import SignOffs
    from authoring.testing.check_report import CheckReport
    from authoring.testing.comparison import ComparisonReport
    from authoring.testing.export import Export
    from authoring.testing.impact import Impact, RouterComparison
    from authoring.testing.report import TriggerReport
    from authoring.testing.scenario_results import ScenarioReport
    from miner.evidence.coverage import Coverage
    from miner.records import Candidate


class Project:
    """The skills, logs and trigmine.yaml that the commands would find in `root`.

    The `settings` are the commands' shared options, such as `logs=` or `from_=`, and win over
    trigmine.yaml. Relative paths, here and in every operation, start at `root`. `warn` is told each
    warning as it arises. `progress` makes a context manager for each piece of long work, whose
    value is called with each step.

    `ask` answers whether a setting of trigmine.yaml may run, send or reach outside the project,
    and whether a review may download the model. Without it, such a setting is refused unless
    `allow` names it or the person allowed it earlier.
    `semantic=None` ranks by meaning if the model is there.
    """

    def __init__(
        self,
        root: str | Path | None = None,
        *,
        warn: Callable[[str], None] | None = None,
        progress: ProgressFactory | None = None,
        ask: Ask | None = None,
        **settings: object,
    ) -> None:
        folder = read_folder(GivenValue("root", "." if root is None else root, Path.cwd()))
        self.workspace = Workspace(folder, warn=warn, progress=progress, ask=ask, **settings)

    @classmethod
    def demo(cls, folder: str | Path = "trigmine-demo", **keywords: Any) -> Self:
        """Copy the synthetic samples to `folder`, unless they are there, and open them."""
        from authoring.demo import copy_samples

        copy_samples(Path(folder))
        return cls(folder, **keywords)

    @property
    def warnings(self) -> list[str]:
        """What a command would have printed on stderr so far."""
        return list(self.workspace.warnings)

    def gaps(
        self,
        skill: str | Path | None = None,
        *,
        limit: int = 10,
        variants: int = 0,
        phrases: bool = True,
        baseline: str | Path | None = None,
    ) -> GapReport:
        """The traffic that no fixture covers, with `limit` phrases a list and `variants` a gap.

        `baseline` is a file with an earlier report's JSON. The commands that the report names
        carry no options.
        """
        from authoring.reports.baseline import compare, read_earlier_report
        from authoring.reports.gaps import build_gap_report

        checked_count("limit", limit)
        old = None if baseline is None else read_earlier_report(self.workspace.locate(baseline))
        asked = None if skill is None else str(skill)
        self.workspace.reload_catalog()
        report = build_gap_report(
            self.workspace, asked, limit=limit, variants=variants, phrases=phrases
        ).with_commands(
            lambda step, *name: shlex.join(["trigmine", step, *([asked] if asked else name)])
        )
        return replace(report, baseline=compare(old, report) if old else None)

    def logs(self) -> LogReport:
        """Which logs were read, as which format, and which rows were left out and why."""
        from authoring.reports.sources import build_log_report

        return build_log_report(self.workspace)

    def requests(self) -> pd.DataFrame:
        """A line for each masked phrase and route, most used first, less what `min_users` hides."""
        return self._coverage().phrase_table(self.workspace.settings.min_users)

    def clusters(self) -> pd.DataFrame:
        """A line for each cluster, largest first. Its `cluster` is that of `requests()`."""
        return self._coverage().cluster_table(self.workspace.settings.min_users)

    def suggest(
        self, skill: str | Path | None = None, *, limit: int = 10, revisit: bool = False
    ) -> Suggestions:
        """The candidates of one skill, or of all. Nothing is changed or recorded."""
        from authoring.review.candidates import ReviewContext, list_candidates

        checked_count("limit", limit)
        self.workspace.reload_catalog()
        skills = self.workspace.readable_skills() if skill is None else [self._readable(skill)]
        return list_candidates(ReviewContext(self.workspace), skills, limit=limit, revisit=revisit)

    def triage(
        self,
        *,
        limit: int = 20,
        revisit: bool = False,
        candidates: Sequence[Candidate] | None = None,
    ) -> Triage:
        """The likely misroutes of the whole catalog, or these `candidates`, a card at a time.

        `limit` is the number of cards that `to_dict` lists.
        """
        from authoring.review.candidates import ReviewContext
        from authoring.review.triage import Triage

        checked_count("limit", limit)
        self.workspace.reload_catalog()
        return Triage(ReviewContext(self.workspace), candidates, limit=limit, revisit=revisit)

    def add(
        self,
        skill: str | Path,
        phrase: str,
        *,
        positive: bool,
        to: str | None = None,
        source: str = "intuition",
    ) -> AddOutcome:
        """Write one phrase to a fixture. Adding it again changes nothing.

        `to` is where a negative belongs. `source` is intuition, guide, or obs, which is checked
        against the logs.
        """
        from authoring.review.adding import add_phrase

        found = self._readable(skill)
        return add_phrase(self.workspace, found, phrase, positive=positive, to=to, source=source)

    def import_(self, skill: str | Path, file: str | Path, *, revisit: bool = False) -> SetImport:
        """The phrases of another tool's trigger set that need a decision. Nothing is changed."""
        from authoring.review.imports import import_set

        path = self.workspace.locate(file)
        return import_set(self.workspace, self._readable(skill), path, revisit=revisit)

    def import_marks(
        self, file: str | Path | None = None, *, text: str = "", revisit: bool = False
    ) -> MarksImport:
        """The marks from the report's page that need a decision, given as a file or as its text.

        Nothing is changed. `review_import` reviews them.
        """
        from authoring.review.imports import import_marks
        from authoring.review.marks import parse_marks, read_marks

        marks = parse_marks(text) if file is None else read_marks(self.workspace.locate(file))
        self.workspace.reload_catalog()
        return import_marks(self.workspace, marks, revisit=revisit)

    def review(self, skill: str | Path, *, limit: int = 10, revisit: bool = False) -> SkillReview:
        """A review of the logs for one skill. One without a fixture needs no logs."""
        from authoring.review.candidates import ReviewContext
        from authoring.review.skill_review import SkillReview

        checked_count("limit", limit)
        found = self._readable(skill)
        self.workspace.offer_model()
        context = ReviewContext(self.workspace, needs_logs=found.fixture is not None)
        queues = context.queues(found.id, limit=limit, revisit=revisit)
        return SkillReview(context, found, queues, context.quoted_by(found, revisit=revisit))

    def init(self, skill: str | Path, *, limit: int = 10, revisit: bool = False) -> SkillReview:
        """The review that starts a fixture. Raises if the skill has one."""
        from authoring.review.adding import require_no_fixture

        require_no_fixture(self.workspace, skill)
        return self.review(skill, limit=limit, revisit=revisit)

    def reviews(self, *, limit: int = 10, revisit: bool = False) -> Iterator[SkillReview]:
        """One for each skill, the most untested first. Each sees what those before it wrote."""
        from authoring.review.candidates import ReviewContext
        from authoring.review.skill_review import SkillReview

        checked_count("limit", limit)
        self.workspace.offer_model()
        skills, context = self.workspace.readable_skills(), ReviewContext(self.workspace)
        for skill in context.most_untested_first(skills):
            yield SkillReview(
                context, skill, context.queues(skill.id, limit=limit, revisit=revisit)
            )

    def review_import(self, plan: ImportPlan) -> SkillReview | Triage:
        """The review of what `import_` or `import_marks` found."""
        from authoring.review.candidates import ReviewContext, no_queues
        from authoring.review.imports import MarksImport
        from authoring.review.skill_review import SkillReview

        if isinstance(plan, MarksImport):
            return self.triage(candidates=list(plan.cards))
        context = ReviewContext(self.workspace, needs_logs=False, ranks=False)
        return SkillReview(context, plan.skill, no_queues, plan.cards(context.card_maker))

    def accuracy(
        self, size: int | None = None, seed: int | None = None, *, latest: bool = False
    ) -> Sample:
        """The random sample to label: the one under way, or a new one of 100, with seed 0.

        After a finished sample, newer weeks get a new one, unless `latest` asks for the old.
        """
        from authoring.review.sample import open_sample

        if size is not None:
            checked_count("size", size)
        if seed is not None:
            checked_count("seed", seed, least=0)
        self.workspace.reload_catalog()
        return open_sample(self.workspace, size, seed, latest=latest)

    def accuracy_with(
        self,
        router: RouterSpec,
        *,
        size: int | None = None,
        seed: int | None = None,
        timeout: float | None = None,
        runs: int = 1,
        jobs: int = 1,
        model: str | None = None,
        yes: Consent = False,
    ) -> RouterComparison:
        """The latest sample's labels, against the log and against a router as `test` takes it."""
        from authoring.testing.impact import compare_on_sample

        options = RunOptions(runs, model, yes, timeout, jobs)
        sample = self.accuracy(size, seed, latest=True)
        return compare_on_sample(
            self.workspace, router, sample.labelled, sample.phrases, sample.estimate(), options
        )

    def impact(
        self,
        router: RouterSpec | None = None,
        *,
        limit: int = DEFAULT_PROBES,
        seed: int = 0,
        timeout: float | None = None,
        runs: int = 1,
        jobs: int = 1,
        model: str | None = None,
        yes: Consent = False,
    ) -> Impact:
        """Which of `limit` logged clusters a router, as `test` takes it, would send elsewhere."""
        from authoring.testing.impact import find_impact

        checked_count("limit", limit)
        checked_count("seed", seed, least=0)
        options = RunOptions(runs, model, yes, timeout, jobs)
        self.workspace.reload_catalog()
        return find_impact(self.workspace, router, limit, seed, options)

    def triage_moves(self, impact: Impact) -> Triage:
        """The moves that have no label, a card at a time."""
        from authoring.testing.impact import candidates_of

        return self.triage(candidates=candidates_of(self.workspace, impact))

    def conflicts(self) -> Conflicts:
        """Different decisions that people made on one cluster, unaware of one another."""
        from authoring.review.conflicts import list_conflicts

        return list_conflicts(self.workspace)

    def settle(self, revision: str | None = None) -> Settled:
        """Resolve a merge's conflicts in fixtures, trigger sets and the baseline.

        With `revision`, also end a conflict by keeping this one of its decisions. The tests that
        came from the others are removed.
        """
        from authoring.review.conflicts import settle

        return settle(self.workspace, revision)

    def scrub(self) -> Scrubbed:
        """Remove text that nobody confirmed from .trigmine/, and mask the rest anew."""
        from authoring.state.scrub import scrub

        return scrub(self.workspace)

    def lint(
        self,
        skill: str | Path | None = None,
        *,
        strict: bool = False,
        fix: bool = False,
        baseline: str | Path | None = None,
    ) -> LintReport:
        """Check every skill, or one. `fix` first mends the layout of fixtures, never a phrase.

        Against `baseline`, a file with an earlier report's JSON, only new errors fail.
        """
        from authoring.lint.run import lint

        old = self._baseline_in(baseline, "lint")
        report = lint(self.workspace, skill, strict=strict, fix=fix)
        if old is None:
            return report
        return report.against(old, None if skill is None else self.workspace.skill(skill).id)

    def lint_diff(self, skill: str | Path | None = None) -> Repairs:
        """What `lint(fix=True)` would change. Nothing is written."""
        from authoring.lint.run import repair_layouts

        return repair_layouts(self.workspace, skill, write=False)

    def trust(self) -> TrustReport:
        """Each skill's runs, passes and tier, from the ledger of audit verdicts."""
        from authoring.state.ledger import trust

        return trust(self.workspace)

    def trust_record(self, skill: str, task_id: str, *, passed: bool) -> LedgerRow:
        """Append one audit verdict to the ledger."""
        from authoring.state.ledger import record

        return record(self.workspace, skill, task_id, passed=passed)

    def test(
        self,
        skill: str | Path | None = None,
        router: RouterSpec | Sequence[RouterSpec] = (),
        *,
        evals: str | Path | None = None,
        strict: bool = False,
        classifier_version: str | None = None,
        sweep: bool = False,
        baseline: str | Path | None = None,
        timeout: float | None = None,
        runs: int = DEFAULT_RUNS,
        jobs: int = 1,
        model: str | None = None,
        fresh: bool = False,
        yes: Consent = False,
        on_run: Callable[[str], None] | None = None,
    ) -> TriggerReport:
        """Run every fixture, or that of `skill`, against each router.

        A router is what --router takes, or a function of the phrase that returns a skill's name,
        None, or a `skill_id` and a `confidence`. An agent runs only if `yes` is True, or is a
        function that returns True when shown the cost; `on_run` is told of each of its runs.
        Against `baseline`, a file with an earlier report's JSON, only what broke fails. `sweep`
        writes the router's version into each fixture that passes.
        """
        from authoring.testing.run import run_tests, suites_to_test

        options = RunOptions(runs, model, yes, timeout, jobs, fresh, on_run=on_run)
        old = self._baseline_in(baseline, "triggers")
        self.workspace.reload_catalog()
        suites, bare = suites_to_test(self.workspace, skill, evals, strict)
        report = run_tests(
            self.workspace,
            suites,
            router,
            options,
            without_fixture=bare,
            strict=strict,
            version=classifier_version,
            sweep=sweep,
            baseline=old,
        )
        return report if old is None else report.against(old)

    def check(
        self,
        skill: str | Path | None = None,
        router: RouterSpec | Sequence[RouterSpec] = (),
        *,
        baseline: str | Path | None = None,
        update_baseline: bool = False,
        only: str | Sequence[str] = (),
        timeout: float | None = None,
        runs: int = DEFAULT_RUNS,
        jobs: int = 1,
        model: str | None = None,
        fresh: bool = False,
        yes: Consent = False,
    ) -> CheckReport:
        """Lint, trigger tests, trees and, with an agent, scenarios and the comparison.

        It stops at the first layer that is worse than in `baseline` (.trigmine/baseline.json).
        A layer that cannot be run raises nothing: the report has its `.error`, and does not pass.
        """
        from authoring.checks import CheckRequest, run_check

        self.workspace.reload_catalog()
        check = CheckRequest(
            self.workspace, skill, router, RunOptions(runs, model, yes, timeout, jobs, fresh)
        )
        layers = [only] if isinstance(only, str) else only
        return run_check(check, layers, baseline, update=update_baseline)

    def scenario(
        self,
        *targets: str | Path,
        router: str | Sequence[str],
        runs: int = 1,
        model: str | None = None,
        tmux: bool = False,
        yes: Consent = False,
    ) -> ScenarioReport:
        """Run the scenarios of these skills or .json files, or all, against each agent."""
        from authoring.testing.scenario_runs import run_scenarios

        options = RunOptions(runs, model, yes, tmux=tmux)
        return run_scenarios(self.workspace, targets, router, options)

    def compare(
        self,
        skill: str | Path,
        *files: str | Path,
        router: str | Sequence[str],
        runs: int = DEFAULT_RUNS,
        model: str | None = None,
        tmux: bool = False,
        yes: Consent = False,
    ) -> ComparisonReport:
        """Run the skill's scenarios, or those in `files`, with it and without it."""
        from authoring.testing.comparison import compare_skill

        options = RunOptions(runs, model, yes, tmux=tmux)
        return compare_skill(self.workspace, skill, files, router, options)

    def export(
        self,
        skill: str | Path | None = None,
        *,
        to: str,
        output: str | Path | None = None,
        split: str | None = None,
        validation_share: float | None = None,
        overwrite: Overwrite = False,
    ) -> Export:
        """The skill's fixture, or every fixture, as another tool's `.text`, and in `output`.

        A file that trigmine did not write is replaced only if `overwrite` is True, or is a
        function that returns True when told what would be replaced.
        """
        from authoring.outputs import Outputs
        from authoring.testing.export import export_fixtures

        exported = export_fixtures(self.workspace, skill, to, split, validation_share)
        if output:
            outputs = Outputs(self.workspace, overwrite, is_trigger_set=True)
            outputs.write(exported.files(self.workspace.locate(output)))
        return exported

    def temper_audit(
        self, skill: str | Path | None = None, **options: Unpack[ModelOptions]
    ) -> TemperAudit:
        """Have a model judge which skills would gain from a tree."""
        from authoring.routers.language_model import open_model
        from authoring.temper.audit import audit_skills

        with open_model(self.workspace, options) as model:
            return audit_skills(self.workspace, skill, model)

    def temper_run(
        self,
        skill: str | Path,
        *,
        profile: str = "standard",
        rounds: int | None = None,
        decision: str | None = None,
        constraints: Sequence[str] = (),
        schema: str | Path | None = None,
        cases: str | Path | None = None,
        match: Match | None = None,
        on_round: Callable[[Round], None] | None = None,
        gate: Callable[[Round], Gate] | None = None,
        **options: Unpack[ModelOptions],
    ) -> TemperRun:
        """Grow the skill's tree. In a gated profile, `gate` says continue, stop or abort."""
        from authoring.routers.language_model import open_model
        from authoring.temper.loop import Brief, Loop

        brief = Brief(profile, rounds, decision, constraints, schema, cases, match)
        with open_model(self.workspace, options) as model:
            loop = Loop(self.workspace, self.workspace.skill(skill), model, brief)
            return loop.run(on_round, gate)

    def temper_review(self, target: str | Path, *, revisit: bool = False) -> SignOffs:
        """One for each tree of a skill, or for a tree's file."""
        from authoring.temper.signoff import sign_offs

        return sign_offs(self.workspace, target, revisit=revisit)

    def temper_check(
        self,
        target: str | Path | None = None,
        *,
        cases: str | Path | None = None,
        match: Match | None = None,
    ) -> TreeReport:
        """Check a tree's file, a skill's trees, or every skill's, and run their cases."""
        from authoring.temper.check import check_target

        return check_target(self.workspace, target, cases, match)

    def temper_export(
        self,
        target: str | Path,
        output: str | Path,
        *,
        cases: str | Path | None = None,
        match: Match | None = None,
        overwrite: Overwrite = False,
        woven: bool = False,
        **options: Unpack[ModelOptions],
    ) -> TemperedSkill:
        """Write a tree, or all of a skill's, as a skill's folder. Only `woven` asks a model."""
        from authoring.routers.language_model import open_model
        from authoring.temper.decisions import find_subject
        from authoring.temper.export import export_skill

        subject = find_subject(self.workspace, target, cases, match)
        folder = self.workspace.locate(output)
        with open_model(self.workspace, options) if woven else nullcontext() as weaver:
            return export_skill(self.workspace, subject, folder, overwrite, weaver)

    def _baseline_in(self, baseline: str | Path | None, layer: str) -> Baseline | None:
        from authoring.state.baseline_file import load_baseline

        if baseline is None:
            return None
        return load_baseline(self.workspace, self.workspace.locate(baseline), layer)

    def _coverage(self) -> Coverage:
        """Logs can be looked at before there are skills."""
        from miner.evidence.coverage import Coverage

        self.workspace.reload_catalog()
        if self.workspace.skill_names:
            return self.workspace.coverage()
        return Coverage(self.workspace.traffic(), [])

    def _readable(self, name_or_path: str | Path) -> Skill:
        self.workspace.reload_catalog()  # a fixture may have been edited since the last call
        skill = self.workspace.skill(name_or_path)
        if skill.fixture_error:
            raise FileError.of(skill.fixture_error)
        return skill
