"""A pytest test for each phrase, judged as `check` judges it."""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from authoring.catalog.folders import SKILL_FILE
from authoring.catalog.skills import FixtureTest
from authoring.routers.options import DEFAULT_RUNS, RunOptions
from authoring.state.baseline_file import default_baseline, load_baseline
from authoring.state.outcomes import WHOLE_FILE, Outcome, expects
from authoring.testing.judging import SetRow, Suite
from authoring.testing.run import choose_suites, run_tests
from authoring.wording import shortened, visible
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.records import Expectation

_LONGEST_NAME = 120
_BRACKETS = str.maketrans("[]", "()")


class TriggerTests:
    """The pytest plugin. All selected phrases go to the router when the first test runs."""

    def __init__(self, config: pytest.Config) -> None:
        option, here = config.option, config.invocation_params.dir
        self._routers = option.trigmine_router or ()
        try:
            skills = option.trigmine_skills and here / option.trigmine_skills
            self.workspace = Workspace(here, skills=skills)
            self._options = RunOptions(
                DEFAULT_RUNS, None, option.trigmine_yes, jobs=option.trigmine_jobs
            )
            self._suites = choose_suites(self.workspace, None, every_set=True)
            given = option.trigmine_baseline
            self._baseline = (
                load_baseline(self.workspace, here / given, "triggers")
                if given
                else default_baseline(self.workspace)
            )
        except TrigmineError as error:
            raise pytest.UsageError(f"--trigmine: {error}") from error
        if not self._suites:
            raise pytest.UsageError("--trigmine: no skill has a fixture. Run: trigmine init SKILL")
        self.rows = defaultdict[Path, list[tuple[Suite, Expectation | None]]](list)
        for suite in self._suites:
            if suite.error:  # None stands for a file that cannot be run
                self.rows[suite.skill.folder.absolute() / SKILL_FILE].append((suite, None))
            for row in suite.rows:
                file = row.path if isinstance(row, SetRow) else suite.path
                self.rows[file.absolute()].append((suite, row))
        named = [(here / argument.partition("::")[0]).resolve() for argument in config.args]
        places = [*self.rows, *(suite.skill.folder for suite in self._suites)]
        self._are_named = any(path.is_relative_to(p.resolve()) for path in named for p in places)
        self._outcomes: list[Outcome] | None = None
        self._error: str | None = None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Add the fixture files: pytest would miss `.claude/skills` and all outside `testpaths`."""
        report = yield
        if isinstance(collector, pytest.Session) and not self._are_named:
            files = (PhraseFile.from_parent(collector, path=p, tests=self) for p in self.rows)
            report.result.extend(files)
        return report

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.File | None:
        if self._are_named and file_path in self.rows:
            return PhraseFile.from_parent(parent, path=file_path, tests=self)
        return None

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for warning in self.workspace.warnings:
            terminalreporter.line(f"trigmine: {visible(warning)}", yellow=True)

    def outcomes_of(self, test: "PhraseTest") -> list[Outcome]:
        """The test's outcome for each router."""
        if self._outcomes is None and self._error is None:
            try:
                self._outcomes = self._run(
                    {i.row for i in test.session.items if isinstance(i, PhraseTest)}
                )
            except TrigmineError as error:
                self._error = str(error)
        if self._error:
            pytest.fail(self._error, pytrace=False)
        row = test.row
        identity = ("fixture", WHOLE_FILE)
        if row:
            identity = row.phrase, expects(row.is_positive, row.route)
        return [
            o
            for o in self._outcomes or ()
            if (o.skill, o.name, o.expects) == (test.skill, *identity)
        ]

    def _run(self, selected: set[Expectation | None]) -> list[Outcome]:
        cut = (
            replace(s, rows=tuple(row for row in s.rows if row in selected)) for s in self._suites
        )
        suites = [suite for suite in cut if suite.rows or suite.error]
        report = run_tests(
            self.workspace, suites, self._routers, self._options, baseline=self._baseline
        )
        if selected != {None}:
            report.require_verdicts()
        return self._baseline.compare("triggers", report.outcomes, allow_drift=True)


class PhraseFile(pytest.File):
    def __init__(self, *, tests: TriggerTests, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._tests = tests

    def collect(self) -> Iterator[pytest.Item]:
        seen = Counter[str]()
        for suite, row in self._tests.rows[self.path]:
            phrase = row.phrase if row else WHOLE_FILE
            # `::` and `[` have a special meaning in a pytest node id.
            name = visible(shortened(phrase, _LONGEST_NAME)).replace("::", ":").translate(_BRACKETS)
            seen[name] += 1
            name += f" ({seen[name]})" if seen[name] > 1 else ""
            yield PhraseTest.from_parent(
                self, name=name, tests=self._tests, skill=suite.skill.id, row=row
            )


class PhraseTest(pytest.Item):
    def __init__(
        self, *, tests: TriggerTests, skill: str, row: Expectation | None, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self._tests, self.skill, self.row = tests, skill, row
        self.extra_keyword_matches.add(skill)

    def runtest(self) -> None:
        outcomes = self._tests.outcomes_of(self)
        if broken := [outcome for outcome in outcomes if outcome.blocks]:
            lines = (
                line for o in broken for line in (*o.details, f"router:   {o.router}", *o.advice)
            )
            pytest.fail("\n".join(map(visible, lines)), pytrace=False)
        if known := next((outcome for outcome in outcomes if outcome.failed), None):
            pytest.xfail(f"{known.exemption}: {visible(known.reason)}")
        if all(outcome.verdict == "unknown" for outcome in outcomes):
            pytest.skip(outcomes[0].reason)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        """Omit the traceback, which is useless here and takes most of an xfail's time."""
        if isinstance(excinfo.value, pytest.fail.Exception):
            return excinfo.value.msg
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        line = self.row.line - 1 if isinstance(self.row, FixtureTest) else 0
        return self.path, line, f"{self.skill}: {self.name}"
