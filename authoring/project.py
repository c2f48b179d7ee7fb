"""`Project`, the Python API: a method for every operation that a command offers.

Each method imports what it needs when called, so that `import trigmine` and `--help` stay quick.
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
from authoring.routers.options import (
    DEFAULT_RUNS,
    Consent,
    ProbeDraw,
    RunOptions,
    refuse_unknown,
)
from authoring.setting_values import GivenValue, checked_count, read_folder
from authoring.workspace import ProgressFactory, Workspace
from miner.errors import TrigmineError

if TYPE_CHECKING:
    import pandas as pd

    from authoring.catalog.skills import Skill
    from authoring.improve.impact import Impact
    from authoring.improve.improvement import Improvement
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
    from authoring.review.topics import Topics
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
    from authoring.testing.report import TriggerReport
    from authoring.testing.sample_comparison import RouterComparison
    from authoring.testing.scenario_results import ScenarioReport
    from miner.evidence.coverage import Coverage
    from miner.records import Candidate


class Project:
    """A project's skills, logs and trigmine.yaml, found as a command run in `root` finds them.

    `root` defaults to the working folder. Relative paths, here and in every method, start at
    `root`. A method's `skill` argument is a skill's name or path.

    `settings` are the commands' shared options as keywords, such as `logs=` or `from_=`. They
    override trigmine.yaml. With `semantic=None`, the default, requests are ranked by meaning if the
    embedding model is already downloaded, and by wording otherwise.

    `warn` is called with each warning as it arises. `progress` is called before each long task and
    returns a context manager, whose value is called with the name of each step and the fraction
    done (None if unknown).

    `ask` is called with a yes-or-no question and returns the answer. It is asked whether a setting
    in trigmine.yaml may run a program, use the network or use a path outside the project, and
    whether a review may download the embedding model. Without `ask`, such a setting is refused
    unless `allow=` names it or the user allowed it earlier.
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
        """Copy the synthetic samples to `folder` and return a `Project` for that folder.

        A folder that already holds the demo is reused. `keywords` are passed to `Project`.
        """
        from authoring.demo import copy_samples

        copy_samples(Path(folder))
        return cls(folder, **keywords)

    @property
    def warnings(self) -> list[str]:
        """The warnings so far, which a command would have printed on stderr."""
        return list(self.workspace.warnings)

    def gaps(
        self,
        skill: str | Path | None = None,
        *,
        limit: int = 10,
        variants: int = 0,
        phrases: bool = True,
        baseline: str | Path | None = None,
        guesses: bool = False,
    ) -> GapReport:
        """Report the logged requests that no fixture covers, for all skills or for `skill`.

        Each list in the report holds at most `limit` phrases, and each gap at most `variants`
        variants. `phrases=False` gives counts only. `baseline` is a JSON file of an earlier report
        to compare with. The commands that the report suggests include no options.

        `guesses` ranks the requests, as --all does, and adds those that are worth checking, their
        nearness to the tests, and the topics.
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
        if guesses:
            from authoring.review.candidates import ReviewContext
            from authoring.review.guesses import guesses_about

            try:
                context = ReviewContext(self.workspace)
                report = report.with_guesses(guesses_about(context, report.skill, limit * phrases))
            except FileError as error:  # only a warning: no count depends on the guesses
                self.workspace.warn(f"{error} Until it is fixed, nothing is ranked.")
        return replace(report, baseline=compare(old, report) if old else None)

    def logs(self) -> LogReport:
        """Report which logs were read, as which format, and which rows were left out and why."""
        from authoring.reports.sources import build_log_report

        return build_log_report(self.workspace)

    def requests(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each masked phrase and route, most used first.

        Phrases typed by fewer than `min_users` people are left out.
        """
        return self._coverage().phrase_table(self.workspace.settings.min_users)

    def clusters(self) -> pd.DataFrame:
        """Return a DataFrame with a row for each cluster, largest first.

        Its `cluster` column matches the `cluster` column of `requests()`.
        """
        return self._coverage().cluster_table(self.workspace.settings.min_users)

    def suggest(
        self,
        skill: str | Path | None = None,
        *,
        limit: int = 10,
        revisit: bool = False,
        find: str | None = None,
        **options: Unpack[ModelOptions],
    ) -> Suggestions:
        """List the candidates of `skill`, or of every skill. Nothing is changed or recorded.

        Each queue holds at most `limit` candidates. `revisit` includes the clusters that were
        decided earlier. With `find`, the candidates of `skill` are instead the first `limit`
        undecided requests that hold every word of it. `options` are as in `triage`.
        """
        from authoring.review.candidates import ReviewContext, list_candidates
        from authoring.review.finding import list_matches

        refuse_unknown(options)
        checked_count("limit", limit)
        if find is not None:
            if skill is None:
                raise TrigmineError("A search needs a skill. Name one, or search in triage.")
            found = self._readable_skill(skill)
            context = ReviewContext(self.workspace)
            return list_matches(context, found, find, limit=limit, revisit=revisit)
        self.workspace.reload_catalog()
        skills = (
            self.workspace.readable_skills() if skill is None else [self._readable_skill(skill)]
        )
        context = ReviewContext(self.workspace)
        context.ask_opinions(None if skill is None else skills[0].id, options, revisit=revisit)
        return list_candidates(context, skills, limit=limit, revisit=revisit)

    def triage(
        self,
        *,
        limit: int = 20,
        revisit: bool = False,
        candidates: Sequence[Candidate] | None = None,
        find: str | None = None,
        **options: Unpack[ModelOptions],
    ) -> Triage:
        """Start a review of the possible misroutes of the whole catalog, one card at a time.

        If `candidates` are given, they are reviewed instead, and with `find`, the undecided
        requests that hold every word of it. `limit` is the number of cards that the result's
        `to_dict` lists. `revisit` includes the clusters that were decided earlier.

        `options` ask for a second opinion, which orders the cards: `llm` is an agent CLI or the URL
        of an OpenAI-compatible server, and the rest are as in `temper_audit`. Requests are sent
        only if `yes` is True, or is a function that returns True when called with the `Cost`.
        """
        from authoring.review.candidates import ReviewContext
        from authoring.review.triage import Triage

        refuse_unknown(options)
        checked_count("limit", limit)
        self.workspace.reload_catalog()
        context = ReviewContext(self.workspace)
        if candidates is None and find is None:
            context.ask_opinions(None, options, revisit=revisit)
        return Triage(context, candidates, limit=limit, revisit=revisit, find=find)

    def topics(self, *, revisit: bool = False) -> pd.DataFrame:
        """Return what people keep asking that no skill takes: a row for each masked phrase.

        The columns are `topic`, `phrase` and `requests`. The largest topic comes first, and within
        a topic the most central phrase. `revisit` includes the topics that were ignored.
        """
        return self.review_topics(limit=None, revisit=revisit).table()

    def review_topics(self, *, limit: int | None = 10, revisit: bool = False) -> Topics:
        """Return the `limit` largest topics, to give to a skill, ignore, or start a skill from."""
        from authoring.review.candidates import ReviewContext
        from authoring.review.topics import Topics

        if limit is not None:
            checked_count("limit", limit)
        self.workspace.reload_catalog()
        return Topics(ReviewContext(self.workspace), limit=limit, revisit=revisit)

    def add(
        self,
        skill: str | Path,
        phrase: str,
        *,
        positive: bool,
        to: str | None = None,
        source: str = "intuition",
        whole: bool = False,
    ) -> AddOutcome:
        """Add `phrase` to the skill's fixture, or start one. Adding it again changes nothing.

        `positive` says whether the phrase must route to the skill or must not. For a negative, `to`
        names the skill that it should route to; the default is no skill. `source` says where the
        phrase is from: "intuition", "guide", or "obs", which is checked against the logs. With
        `whole`, a phrase that is too long for a fixture goes to the skill's trigger set.
        """
        from authoring.review.adding import add_phrase

        found = self._readable_skill(skill)
        return add_phrase(
            self.workspace, found, phrase, positive=positive, to=to, source=source, whole=whole
        )

    def import_(self, skill: str | Path, file: str | Path, *, revisit: bool = False) -> SetImport:
        """Read another tool's trigger set from `file`, and list the phrases that need a decision.

        `revisit` includes the phrases that were decided earlier. Nothing is changed; pass the
        result to `review_import` to decide on the phrases.
        """
        from authoring.review.imports import import_set

        path = self.workspace.locate(file)
        return import_set(self.workspace, self._readable_skill(skill), path, revisit=revisit)

    def import_marks(
        self, file: str | Path | None = None, *, text: str = "", revisit: bool = False
    ) -> MarksImport:
        """Read the marks made in the HTML report, and list those that need a decision.

        Give the saved `file`, or its JSON as `text`. `revisit` includes the phrases that were
        decided earlier. Nothing is changed; pass the result to `review_import` to decide on the
        marks.
        """
        from authoring.review.imports import import_marks
        from authoring.review.marks import parse_marks, read_marks

        marks = parse_marks(text) if file is None else read_marks(self.workspace.locate(file))
        self.workspace.reload_catalog()
        return import_marks(self.workspace, marks, revisit=revisit)

    def review(
        self,
        skill: str | Path,
        *,
        limit: int = 10,
        revisit: bool = False,
        find: str | None = None,
        **options: Unpack[ModelOptions],
    ) -> SkillReview:
        """Start a review of one skill's candidates from the logs.

        A skill without a complete fixture can be reviewed without logs. `limit` and `revisit` are
        as in `suggest`. With `find`, the cards are the undecided requests that hold its words.
        `options` are as in `triage`.
        """
        from authoring.review.adding import is_complete
        from authoring.review.candidates import ReviewContext, no_queues
        from authoring.review.skill_review import SkillReview, quoted_cards

        refuse_unknown(options)
        checked_count("limit", limit)
        found = self._readable_skill(skill)
        self.workspace.offer_model()
        is_done = is_complete(self.workspace, found)
        context = ReviewContext(self.workspace, needs_logs=is_done or find is not None)
        if find is not None:
            return SkillReview(context, found, no_queues, revisit=revisit, find=find)
        context.ask_opinions(found.id, options, revisit=revisit)
        queues = context.queues(found.id, limit=limit, revisit=revisit)
        quoted = [] if is_done else quoted_cards(context, found, revisit=revisit)
        return SkillReview(context, found, queues, quoted, revisit=revisit)

    def init(
        self,
        skill: str | Path,
        *,
        limit: int = 10,
        revisit: bool = False,
        find: str | None = None,
        **options: Unpack[ModelOptions],
    ) -> SkillReview:
        """Start a review that creates or completes the skill's fixture. Raises if it is complete.

        The other arguments are as in `review`.
        """
        from authoring.review.adding import require_incomplete

        require_incomplete(self.workspace, self._readable_skill(skill))
        return self.review(skill, limit=limit, revisit=revisit, find=find, **options)

    def reviews(
        self, *, limit: int = 10, revisit: bool = False, **options: Unpack[ModelOptions]
    ) -> Iterator[SkillReview]:
        """Yield a review for each skill, starting with the one with the most untested requests.

        Each review sees what the earlier ones wrote. The arguments are as in `suggest`.
        """
        from authoring.review.candidates import ReviewContext
        from authoring.review.skill_review import SkillReview

        refuse_unknown(options)
        checked_count("limit", limit)
        self.workspace.offer_model()
        skills, context = self.workspace.reviewable_skills(), ReviewContext(self.workspace)
        context.ask_opinions(None, options, revisit=revisit)
        for skill in context.most_untested_first(skills):
            queues = context.queues(skill.id, limit=limit, revisit=revisit)
            # An earlier review may have started this skill's fixture.
            current = self.workspace.catalog.skills.get(skill.id, skill)
            yield SkillReview(context, current, queues, revisit=revisit)

    def review_import(self, plan: ImportPlan) -> SkillReview | Triage:
        """Start a review of the phrases that `import_` or `import_marks` returned."""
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
        """Return a random sample of requests to label, for estimating the router's error rate.

        An unfinished sample is resumed. Otherwise a new one is drawn, of `size` requests (default
        100) with `seed` (default 0). A finished sample is returned again until the logs have newer
        weeks. Then a new sample is drawn from those weeks, unless `latest` is true.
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
        """Compare the accuracy of `router` with that of the logged routes, on a labelled sample.

        It uses the latest sample, with the given `size` and `seed` if any. `router` and the other
        arguments are as in `test`.
        """
        from authoring.testing.sample_comparison import compare_on_sample

        options = RunOptions(runs, model, yes, timeout, jobs)
        sample = self.accuracy(size, seed, latest=True)
        return compare_on_sample(
            self.workspace, router, sample.labelled, sample.phrases, sample.estimate(), options
        )

    def improve(
        self,
        skill: str | Path,
        description: str | None = None,
        router: RouterSpec | None = None,
        *,
        llm: str | bool | None = None,
        llm_model: str | None = None,
        max_tokens: int | None = None,
        on_candidate: Callable[[str], None] | None = None,
        limit: int | None = None,
        seed: int = 0,
        timeout: float | None = None,
        runs: int = 1,
        jobs: int = 1,
        model: str | None = None,
        fresh: bool = False,
        yes: Consent = False,
    ) -> Improvement:
        """Start a trial of a new description for the skill. No file changes until `apply`.

        The candidate is `description`, or is written by `llm`: an agent CLI, the URL of an
        OpenAI-compatible server, or True for the one in trigmine.yaml. `llm_model` and `max_tokens`
        are for that model. `on_candidate` is called with the candidate before the router is asked.
        With no candidate nothing is tried, and the result has only its `brief`: the skill's
        confirmed misses, false triggers and rivals.

        A function as `router` is given `{skill: description}` if it has a second parameter. The
        other arguments are as in `impact`. `yes` also has to agree to calling `llm`.
        """
        from authoring.improve.improvement import start_improvement

        writer: ModelOptions = {"model": llm_model, "max_tokens": max_tokens, "yes": yes}
        writer["llm"] = llm if isinstance(llm, str) else None
        options = RunOptions(runs, model, yes, timeout, jobs, fresh)
        self.workspace.reload_catalog()
        return start_improvement(
            self.workspace,
            self.workspace.skill(skill),
            description,
            writer if llm else None,
            router,
            options,
            on_candidate,
            _checked_draw(limit, seed),
        )

    def impact(
        self,
        router: RouterSpec | None = None,
        *,
        against: str | None = None,
        limit: int | None = None,
        seed: int = 0,
        timeout: float | None = None,
        runs: int = 1,
        jobs: int = 1,
        model: str | None = None,
        fresh: bool = False,
        yes: Consent = False,
    ) -> Impact:
        """Start a trial of a change that is already made.

        `against` is a git revision, or "logs" for the logged routes. The default is the logs, or
        HEAD if a description has been edited since.

        The router is asked about at most `limit` clusters, drawn at random by `seed` (default
        2,000). An agent gets the nearest ones (default 60). `router` defaults to the one in
        trigmine.yaml. It and the other arguments are as in `test`.
        """
        from authoring.improve.impact import Impact
        from authoring.improve.sides import LiveRouter

        options = RunOptions(runs, model, yes, timeout, jobs, fresh)
        draw = _checked_draw(limit, seed)
        self.workspace.reload_catalog()
        live = LiveRouter.chosen(self.workspace, router, options)
        return Impact(self.workspace, live, against, draw)

    def conflicts(self) -> Conflicts:
        """List the clusters on which people independently made different decisions."""
        from authoring.review.conflicts import list_conflicts

        return list_conflicts(self.workspace)

    def settle(self, revision: str | None = None) -> Settled:
        """Resolve git merge conflicts in fixtures, trigger sets and the baseline.

        `revision` identifies one of the decisions that `conflicts` lists. If it is given, that
        decision is kept, and the tests that came from the decisions it conflicts with are removed.
        """
        from authoring.review.conflicts import settle

        return settle(self.workspace, revision)

    def scrub(self) -> Scrubbed:
        """Remove text that nobody confirmed from .trigmine/, and mask the remaining text again."""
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
        """Check the fixture and SKILL.md of every skill, or of `skill`.

        `strict` also reports SKILL.md keys outside the Agent Skills format. `fix` first repairs the
        layout of fixtures; it never changes a phrase. `baseline` is a JSON file of an earlier
        report; with it, only new errors fail.
        """
        from authoring.lint.run import lint

        old = self._load_baseline(baseline, "lint")
        report = lint(self.workspace, skill, strict=strict, fix=fix)
        if old is None:
            return report
        return report.against(old, None if skill is None else self.workspace.skill(skill).id)

    def lint_diff(self, skill: str | Path | None = None) -> Repairs:
        """Return the changes that `lint(fix=True)` would make, as diffs. Nothing is written."""
        from authoring.lint.run import repair_layouts

        return repair_layouts(self.workspace, skill, write=False)

    def trust(self) -> TrustReport:
        """Report each skill's runs, passes and tier, from the ledger of audit verdicts."""
        from authoring.state.ledger import trust

        return trust(self.workspace)

    def trust_record(self, skill: str, task_id: str, *, passed: bool) -> LedgerRow:
        """Append an audit verdict to the ledger: whether `skill` `passed` the task `task_id`."""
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
        """Run every fixture, or the fixture of `skill`, against one router or several.

        A router is any value that --router accepts, or a function that takes a phrase and returns a
        skill's name, None, or a result with a `skill_id` and a `confidence`. The default is the
        router in trigmine.yaml, or else a replay of the logs. `timeout` is the limit in seconds for
        one phrase, and `jobs` is the number of phrases or agent runs at once.

        `evals` is a JSON trigger set to run in place of the skill's fixture. `strict` also fails
        unknown and unavailable phrases, and `→ none` negatives that route to any skill. `baseline`
        is a JSON file of an earlier report; with it, only tests that newly fail count as failures.
        `classifier_version` is the router's version, and `sweep` writes that version into each
        fixture whose phrases all pass.

        An agent runs only if `yes` is True, or is a function that returns True when called with the
        `Cost`. `runs` is the number of agent runs for each phrase, and `model` replaces the agent's
        default model. `fresh` starts again instead of resuming an interrupted test. `on_run` is
        called with a line of text about each agent run.
        """
        from authoring.testing.run import run_tests, suites_to_test

        options = RunOptions(runs, model, yes, timeout, jobs, fresh, on_run=on_run)
        old = self._load_baseline(baseline, "triggers")
        self.workspace.reload_catalog()
        suites, without_fixture = suites_to_test(self.workspace, skill, evals, strict)
        report = run_tests(
            self.workspace,
            suites,
            router,
            options,
            without_fixture=without_fixture,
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
        """Run the layers: lint, triggers, trees and, with an agent, scenarios and comparison.

        It stops at the first layer that is worse than in the file `baseline` (by default
        .trigmine/baseline.json). `update_baseline` accepts the results and writes them to that
        file. `only` names the layers to run. The other arguments are as in `test`.

        A layer that cannot be run does not raise: the report's `error` holds the reason, and the
        report does not pass.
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
        """Run multi-turn scenarios against each agent that `router` names.

        `targets` are skills or .json scenario files; without any, every scenario runs. `runs` is
        the number of runs of each scenario. `tmux` types into the agent's interactive screen.
        `model` and `yes` are as in `test`.
        """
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
        """Run the skill's scenarios with and without the skill, and compare the pass rates.

        If `files` are given, their scenarios run instead. The other arguments are as in `scenario`.
        """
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
        """Convert the fixture of `skill`, or every fixture, to another tool's format.

        `to` is "skill-creator", "evals", "trigger-evals", "promptfoo" or "claude-plugin-eval". The
        converted text is in the result's `text`, and is also written to `output` if that is given;
        the last format is a folder, so it has no `text`. `split` keeps only the "train" or the
        "validation" part, and `validation_share` is the fraction that goes to validation (default
        0.4).

        A file that trigmine did not write is replaced only if `overwrite` is True, or is a function
        that returns True when called with a description of what would be replaced.
        """
        from authoring.outputs import Outputs
        from authoring.testing.export import export_fixtures

        exported = export_fixtures(self.workspace, skill, to, split, validation_share)
        if output:
            outputs = Outputs(self.workspace, overwrite, is_trigger_set=True)
            outputs.write(exported.files(path := self.workspace.locate(output)))
            if stale := exported.stale_cases(path):
                self.workspace.warn(
                    f"{output} also has cases that this export lacks, which would still be run: "
                    f"{', '.join(stale)}. Delete them if their phrases were removed."
                )
        return exported

    def temper_audit(
        self, skill: str | Path | None = None, **options: Unpack[ModelOptions]
    ) -> TemperAudit:
        """Have a language model judge whether `skill`, or each skill, would benefit from a tree.

        `options` choose the model and how it is called. `llm` is an agent CLI or the URL of an
        OpenAI-compatible server; the default is `llm` in trigmine.yaml. `router` takes only an
        agent, and `api` only a URL. The others are `model`, `max_tokens`, `timeout` (seconds for
        one call), `jobs` (calls at once) and `yes` (as in `test`).
        """
        from authoring.routers.language_model import open_model
        from authoring.temper.audit import audit_skills

        refuse_unknown(options)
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
        """Have a language model draft the skill's decision tree and improve it in rounds.

        `profile` ("quick", "standard" or "audit-grade") sets the critics and the number of rounds,
        and `rounds` lowers that number. `decision` names one of the skill's trees, or a new one.
        `constraints` are rules that the tree must follow. `schema` is a JSON Schema file of
        features to start with, and `cases` is a file of cases to start with. `match` is as in
        `temper_check`, and `options` are as in `temper_audit`.

        `on_round` is called with each finished round. In the standard and audit-grade profiles,
        `gate` is called between rounds and returns "continue", "stop" or "abort".
        """
        from authoring.routers.language_model import open_model
        from authoring.temper.loop import Loop, TemperOptions

        refuse_unknown(options)
        brief = TemperOptions(profile, rounds, decision, constraints, schema, cases, match)
        with open_model(self.workspace, options) as model:
            loop = Loop(self.workspace, self.workspace.skill(skill), model, brief)
            return loop.run(on_round, gate)

    def temper_review(self, target: str | Path, *, revisit: bool = False) -> SignOffs:
        """Return a `SignOff` for each tree of `target`, through which its cases are reviewed.

        `target` is a skill or a tree's file. `revisit` includes the cases that were decided
        earlier.
        """
        from authoring.temper.signoff import sign_offs

        return sign_offs(self.workspace, target, revisit=revisit)

    def temper_check(
        self,
        target: str | Path | None = None,
        *,
        cases: str | Path | None = None,
        match: Match | None = None,
    ) -> TreeReport:
        """Check decision trees and run their cases.

        `target` is a skill or a tree's file; by default, every skill's trees are checked. `cases`
        is the file of cases, if it is not beside the tree. `match` is "exact" to compare whole
        outcomes, or "label" to compare their first words; the default is the tree's own setting, or
        else "exact".
        """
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
        """Write a tree, or all of a skill's trees, to `output` as a skill's folder.

        `target` is a skill or a tree's file. `cases` and `match` are as in `temper_check`, and
        `overwrite` is as in `export`. A language model is used only with `woven`, to rewrite the
        skill's prose; `options` then choose the model, as in `temper_audit`.
        """
        from authoring.routers.language_model import open_model
        from authoring.temper.decisions import find_subject
        from authoring.temper.export import export_skill

        refuse_unknown(options)
        subject = find_subject(self.workspace, target, cases, match)
        folder = self.workspace.locate(output)
        with open_model(self.workspace, options) if woven else nullcontext() as weaver:
            return export_skill(self.workspace, subject, folder, overwrite, weaver)

    def _load_baseline(self, baseline: str | Path | None, layer: str) -> Baseline | None:
        from authoring.state.baseline_file import load_baseline

        if baseline is None:
            return None
        return load_baseline(self.workspace, self.workspace.locate(baseline), layer)

    def _coverage(self) -> Coverage:
        """The coverage of the logs. It needs no skills, so logs can be explored on their own."""
        from miner.evidence.coverage import Coverage

        self.workspace.reload_catalog()
        if self.workspace.skill_names:
            return self.workspace.coverage()
        return Coverage(self.workspace.traffic(), [])

    def _readable_skill(self, name_or_path: str | Path) -> Skill:
        self.workspace.reload_catalog()  # a fixture may have been edited since the last call
        skill = self.workspace.skill(name_or_path)
        if skill.fixture_error:
            raise FileError.of(skill.fixture_error)
        return skill


def _checked_draw(limit: int | None, seed: int) -> ProbeDraw:
    if limit is not None:
        checked_count("limit", limit)
    checked_count("seed", seed, least=0)
    return ProbeDraw(limit, seed)
