"""The steps of `improve`: see the misroutes, write a candidate, try it, and apply it."""

import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import click

from authoring.cli import display, terminal
from authoring.cli.options import command_line, typed_command
from authoring.cli.review_options import sending_consent
from authoring.cli.router_options import warn_of_unanswered
from authoring.cli.terminal import cut_line, line, say
from authoring.cli.trial_screen import label_moves, print_verdict
from authoring.files import read_exact
from authoring.improve.brief import Brief, Mistake
from authoring.improve.guards import as_description, problems_with
from authoring.improve.improvement import Improvement, refusal_of, router_for_candidates
from authoring.project import Project
from authoring.routers.options import Cost, RunOptions, consents
from authoring.state.draft_descriptions import DraftDescription
from authoring.wording import plural, shortened, visible
from miner.errors import TrigmineError

_EXAMPLES = 3
_EDITOR_WIDTH = 80


class ImproveScreen:
    def __init__(
        self, project: Project, skill: str, options: Mapping[str, Any], *, yes: bool, verbose: bool
    ) -> None:
        """`options` are keywords of `Project.improve`."""
        self._project, self._workspace, self._options = project, project.workspace, options
        self._given, self._skill = skill, project.workspace.skill(skill)
        self._yes, self._verbose = yes, verbose
        self._draft = DraftDescription(self._workspace.root, self._skill.id)

    def print_json(self, description: str | None, llm: str | None) -> None:
        trial = self._start(description, llm, self._refuse_if_unfit)
        warn_of_unanswered(trial.result().errors)
        terminal.print_json(trial.to_dict())

    def print_report(self, description: str | None, llm: str | None) -> None:
        trial = self._start(description, llm, self._refuse_if_unfit)
        print_brief(self._skill.id, trial.brief)
        if description is None and not llm:
            say()
            say("To try a description, run this in a terminal, or pass --description or --llm.")
            return
        self._print_candidate(trial.description)
        print_verdict(trial.result(), verbose=self._verbose)
        say("Nothing was changed. To label requests or apply it, run this in a terminal.", "bold")

    def run(self, description: str | None, llm: str | bool | None) -> None:
        brief = self._project.improve(self._given).brief
        print_brief(self._skill.id, brief)
        # Before the editor, so that nothing is written that cannot be tried.
        options = RunOptions(1, None, False)
        router = router_for_candidates(
            self._workspace, self._skill, self._options["router"], options
        )
        if description is None and (kept := self._kept_draft()):
            description, llm = kept, None
        elif description is None and not llm:
            description, llm = self._first_candidate(brief)
        while description is not None or llm:
            trial = self._start(description, llm, self._keep_candidate)
            resume = typed_command("improve", self._given, without=("description", "llm"))
            label_moves(trial, resume)
            print_verdict(trial.result(), verbose=self._verbose)
            if trial.description == self._skill.description:
                return
            key = self._ask_what_next(trial)
            if key == "w":
                self._apply(trial, is_agent=router.is_agent)
            elif key == "d":
                self._draft.discard()
                say("Nothing was changed.")
            elif key == "k":
                line(f"Nothing was changed. To go on with this description: {resume}")
            if key != "e":
                return
            description, llm = self._edit(trial.description, brief), None

    def _start(
        self, description: str | None, llm: str | bool | None, on_candidate: Callable[[str], None]
    ) -> Improvement:
        def consent(cost: Cost) -> bool:
            is_rewrite = cost.phrases is not None
            ask = (
                sending_consent(self._yes)
                if is_rewrite
                else terminal.consent(self._yes, "lower --limit")
            )
            return consents(ask, cost)

        return self._project.improve(
            self._given,
            description,
            llm=llm,
            on_candidate=on_candidate,
            yes=consent,
            **self._options,
        )

    def _refuse_if_unfit(self, description: str) -> None:
        if problems := problems_with(self._workspace, self._skill, description):
            raise refusal_of(problems)

    def _keep_candidate(self, description: str) -> None:
        self._refuse_if_unfit(description)
        self._draft.keep(description)
        self._print_candidate(description)

    def _print_candidate(self, description: str) -> None:
        say()
        say("The new description", "bold")
        say(self._workspace.mask(description), indent=2)

    def _kept_draft(self) -> str | None:
        from authoring.cli import prompts

        if (kept := self._draft.read()) in (None, self._skill.description):
            return None
        say()
        say("You have not finished with this description", "bold")
        say(self._workspace.mask(kept or ""), indent=2)
        return kept if prompts.ask_yes("Go on with it?") else None

    def _first_candidate(self, brief: Brief) -> tuple[str | None, bool]:
        """The person's description, and whether the model of trigmine.yaml is to write one."""
        from authoring.cli import prompts

        say()
        if self._workspace.settings.llm and prompts.ask_yes("Have your model write a new one?"):
            return None, True
        display.legend("eq")
        if prompts.ask_review_key("Edit the description?", "eq") == "q":
            return None, False
        return self._edit(self._skill.description, brief), False

    def _edit(self, text: str, brief: Brief) -> str | None:
        """A description that may be tried, or None if the person gives up."""
        from authoring.cli import prompts

        while True:
            try:
                edited = click.edit(_editor_text(text, self._skill.id, brief), require_save=False)
            except (click.ClickException, UnicodeDecodeError) as error:
                raise TrigmineError(
                    f"The editor gave no text ({error}). Set EDITOR to one that waits and saves as "
                    "UTF-8, or pass --description."
                ) from error
            lines = (edited or "").splitlines()
            text = as_description(" ".join(one for one in lines if not one.startswith("#")))
            if text in ("", self._skill.description):
                say("There is no new description, so nothing was changed.")
                return None
            if not (problems := problems_with(self._workspace, self._skill, text)):
                return text
            say(f"The description is refused: {'; '.join(problems)}.", "yellow")
            display.legend("ed")
            if prompts.ask_review_key("What next?", "ed") == "d":
                return None

    def _ask_what_next(self, trial: Improvement) -> str:
        """Returns w only once the diff has been seen and agreed to."""
        from authoring.cli import prompts

        say()
        while True:
            display.legend("wekd")
            if (key := prompts.ask_review_key("What of this description?", "wekd")) != "w":
                return key
            before, _ = read_exact(self._skill.path)
            display.diff(before, trial.edited(before), self._workspace.show_path(self._skill.path))
            is_better = trial.result().verdict == "better"
            if prompts.ask_yes(
                "Apply it?" if is_better else "It is not shown to be better. Apply it?"
            ):
                return key

    def _apply(self, trial: Improvement, *, is_agent: bool) -> None:
        from authoring.cli import prompts

        tests = trial.result().tests
        line(f"Wrote {self._workspace.show_path(trial.apply())}", "green")
        accepted = f", accepting {plural(len(tests.broken), 'broken test')}" * bool(tests.broken)
        has_tests = any(skill.has_fixture for skill in self._workspace.catalog.skills.values())
        if has_tests and prompts.ask_yes(f"Run the tests and update the baseline{accepted}?"):
            report = self._project.check(
                self._given if is_agent else None,  # an agent's runs cost money
                self._options["router"] or (),
                update_baseline=True,
                only="triggers",
                yes=terminal.consent(self._yes, "run trigmine check with a lower --runs"),
                **{name: self._options[name] for name in ("timeout", "jobs", "model")},
            )
            if report.error:
                raise TrigmineError(report.error)
            line(f"{report.verdict} Commit {report.baseline} with the skill.")
        line(f"Once it is in use, see what changed: {command_line('gaps', self._given)}")


def print_brief(skill: str, brief: Brief) -> None:
    say(skill, "bold")
    say(brief.current_description or "(no description)", indent=2)
    for title, mistakes in _sections(brief):
        say()
        say(title, "bold")
        for mistake in mistakes[:_EXAMPLES]:
            cut_line(_mistake_text(mistake, skill))
    if not (brief.missed_requests or brief.false_trigger_requests):
        say()
        line(f"No misroute is confirmed yet. To find some: {command_line('suggest', skill)}")
    if brief.rivals:
        say()
        say("Rivals", "bold")
        for rival in brief.rivals:
            cut_line(f"{rival.skill}: {rival.description}")
    for obstacle in brief.obstacles:
        say()
        say(obstacle, "yellow")


def _sections(brief: Brief) -> Iterator[tuple[str, Sequence[Mistake]]]:
    if count := brief.missed_requests:
        yield f"Confirmed misses: {plural(count, 'request')}", brief.misses
    if count := brief.false_trigger_requests:
        yield f"Confirmed false triggers: {plural(count, 'request')}", brief.false_triggers


def _mistake_text(one: Mistake, skill: str) -> str:
    other = f"went to {one.route or 'no skill'}"
    if one.route == skill:
        other = f"belongs to {one.belongs}" if one.belongs else "not for it"
    return f"{one.requests:,}× {other}: {display.excerpt(one.phrase)}"


def _editor_text(description: str, skill: str, brief: Brief) -> str:
    """The description, and below it the brief, since an editor hides the screen."""
    notes = [f"The description of {skill}. Lines that start with # are left out."]
    for title, mistakes in _sections(brief):
        notes += ["", title, *(f"  {_mistake_text(one, skill)}" for one in mistakes)]
    notes += ["", "Rivals"] * bool(brief.rivals)
    notes += (f"  {rival.skill}: {shortened(rival.description)}" for rival in brief.rivals)
    lines = textwrap.wrap(
        description, _EDITOR_WIDTH, break_long_words=False, break_on_hyphens=False
    )
    # A line of the description that starts with # is indented, so that it is kept.
    own = (f" {one}" if one.startswith("#") else one for one in lines)
    return "\n".join([*own, "", *(f"# {visible(note)}".rstrip() for note in notes)]) + "\n"
