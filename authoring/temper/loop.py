"""The loop: a proposer drafts, critics attack, and an arbiter revises, until nothing improves."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Literal

from authoring.catalog.skills import Skill
from authoring.files import write_file
from authoring.json_output import Json
from authoring.routers.language_model import LanguageModel
from authoring.temper import roles
from authoring.temper.check import (
    behaviour_changes,
    check_decision,
    findings_in,
    refused_conditions,
    require_allowed,
)
from authoring.temper.conditions import FUNCTIONS
from authoring.temper.decisions import OWN_FOLDER, TreeFile, decision_at, decisions_in, prose_of
from authoring.temper.export import timestamp
from authoring.temper.options import ATTACKERS, PROFILES, Gate, Match
from authoring.temper.probes import names_in
from authoring.temper.results import Round, TemperRun
from authoring.temper.trees import (
    Feature,
    Growth,
    Node,
    RunState,
    Tree,
    TreeCase,
    json_of,
    merged,
    read_examples,
    read_schema,
    tree_text,
)
from authoring.validation import validated
from authoring.wording import plural
from authoring.workspace import Workspace
from miner.errors import ModelError, TrigmineError

TRIAL_ROUNDS = 2  # an added feature or outcome is reverted if still unused after this many rounds


@dataclass(frozen=True, slots=True)
class TemperOptions:
    """The user's options for a run."""

    profile: str
    rounds: int | None
    decision: str | None
    constraints: Sequence[str]
    schema: str | Path | None
    cases: str | Path | None
    match: Match | None


class Loop:
    """One `temper run`. All its state is saved to files, so a killed run can resume."""

    _progress: RunState
    _decision: TreeFile  # the paths of the tree and its cases
    _tree: Tree

    def __init__(
        self, workspace: Workspace, skill: Skill, model: LanguageModel, brief: TemperOptions
    ) -> None:
        if brief.profile not in PROFILES:
            raise TrigmineError(f"profile is {brief.profile!r}. Use {', '.join(PROFILES)}.")
        self._workspace, self._skill, self._model, self._brief = workspace, skill, model, brief
        self._profile = PROFILES[brief.profile]
        self._cap = min(self._profile.rounds, brief.rounds or self._profile.rounds)
        self._prose = prose_of(skill)
        self._given_cases = read_examples(workspace.locate(brief.cases)) if brief.cases else []
        self._given_features = read_schema(workspace.locate(brief.schema)) if brief.schema else []
        self._existing = {one.tree.fn_name: one for one in decisions_in(skill.folder)}
        if not brief.decision and len(self._existing) > 1:
            names = ", ".join(self._existing)
            raise TrigmineError(f"{skill.id} has several trees. Give --decision one of: {names}.")
        if brief.decision:
            empty = {"fn_name": brief.decision, "default_outcome": "", "nodes": []}
            validated(Tree, empty, "--decision", "Give another name.")

    def run(
        self, on_round: Callable[[Round], None] | None, gate: Callable[[Round], Gate] | None
    ) -> TemperRun:
        self._begin()
        progress, rounds = self._progress, []
        answer: Gate = "continue"
        while answer == "continue" and not self._ending():
            try:
                rounds.append(finished := self._run_round())
            except ModelError as error:
                raise ModelError(
                    f"{error}\n{plural(progress.round, 'finished round')} and the cases are kept "
                    f"in {self._workspace.show_path(self._decision.path.parent)}. Run the same "
                    "command to resume."
                ) from error
            if on_round:
                on_round(finished)
            if gate and self._profile.is_gated and not self._ending():
                answer = gate(finished)
        before = Tree.model_validate(progress.before) if progress.before else None
        if answer == "abort":
            self._abort(before)
            return TemperRun(progress.run_id, answer, self._model.calls, tuple(rounds), None, None)
        ending = self._ending() or "stop"
        self._resolve_trials(progress.round)
        self._tree = self._tree.updated(unfinished_run=None, generated_at=timestamp())
        self._save()
        decision = replace(self._decision, tree=self._tree)
        changes = tuple(behaviour_changes(before, self._tree, decision.cases())) if before else None
        check = check_decision(self._workspace, decision)
        return TemperRun(progress.run_id, ending, self._model.calls, tuple(rounds), check, changes)

    def _begin(self) -> None:
        brief = self._brief
        start = self._existing.get(brief.decision or next(iter(self._existing), ""))
        if start:
            require_allowed(start)
        resumed = start.tree.unfinished_run if start else None
        if resumed:
            self._workspace.warn(f"Resuming run {resumed.run_id} after round {resumed.round}.")
        left = max(0, self._cap - (resumed.round if resumed else 0))
        calls = left * (len(self._profile.panel) + 1) + (start is None)
        if calls:
            self._model.require_consent(calls, f"for {plural(left, 'round')}")

        before = start.tree.to_dict() if start else None
        self._progress = resumed or RunState(run_id=timestamp(), before=before)
        self._decision = start or self._draft()
        tree = _with_features(self._decision.tree.matching(brief.match), self._given_features)
        self._tree = tree.updated(
            model=self._model.name,
            profile=brief.profile,
            outcome_set=tree.outcomes,
            hard_constraints=list(dict.fromkeys([*tree.hard_constraints, *brief.constraints])),
            arbitrage_log=tree.arbitrage_log if resumed else [],
            unfinished_run=self._progress,
        )
        self._save(self._given_cases)

    def _draft(self) -> TreeFile:
        given = {
            "fn_name": self._brief.decision,
            "features": [feature.model_dump() for feature in self._given_features],
            "other_decisions": {name: one.tree.outcomes for name, one in self._existing.items()},
            "hard_constraints": roles.numbered(self._brief.constraints),
            "ratified_cases": roles.ratified_in(self._given_cases),
        }
        draft = self._model.ask(roles.Draft, roles.proposer_prompt(self._prose, given))
        tree = Tree(
            fn_name=self._brief.decision or draft.fn_name,
            default_outcome=draft.default_outcome,
            nodes=[Node(**node.model_dump(), rounds_survived=0) for node in draft.nodes],
            generative_steps=draft.generative_steps,
        )
        tree = _with_features(tree, [*self._given_features, *draft.features])
        refused = {finding.node: finding for finding in refused_conditions(tree)}
        self._progress.objections = [f"Left out: {f.message}" for f in refused.values()]
        tree = tree.updated(
            outcome_set=tree.outcomes,
            nodes=[node for n, node in enumerate(tree.nodes, 1) if n not in refused],
            consumes=[name for name in tree.features if name in self._existing],
        )
        return decision_at(self._skill.folder / OWN_FOLDER / f"{tree.fn_name}.tree.json", tree)

    def _run_round(self) -> Round:
        progress = self._progress
        number = progress.round + 1
        critiques = self._critiques(number)
        changes = [*self._add_proposals(critiques, number)]
        tree, cases = self._tree, self._decision.cases()
        problems = [*map(str, findings_in(tree, cases)), *progress.objections]
        with self._workspace.progress() as show:
            show(f"Round {number}: the arbiter rules", None)
            prompt = roles.arbiter_prompt(self._prose, tree, cases, critiques, problems)
            arbitration = self._model.ask(roles.Arbitration, prompt)
        revised = _revised(tree, arbitration)
        objections = [*_objections(tree, revised, cases)]
        nodes = [
            node.updated(rounds_survived=(node.rounds_survived or 0) + 1) for node in tree.nodes
        ]
        rulings = [ruling.model_dump() for ruling in arbitration.rulings]
        log = ({"round": number, **ruling, "adopted": not objections} for ruling in rulings)
        adopted = tree.updated(nodes=nodes) if objections else revised
        self._tree = adopted.updated(arbitrage_log=[*tree.arbitrage_log, *log])
        changes += self._resolve_trials(number - TRIAL_ROUNDS)

        score = fmean(critique.score for critique in critiques.values())
        has_improved = score > progress.best_score or bool(changes)
        progress.round, progress.best_score = number, max(score, progress.best_score)
        progress.quiet_rounds = 0 if has_improved else progress.quiet_rounds + 1
        progress.objections = [f"The last revision was not adopted: {why}" for why in objections]
        self._save()
        verdicts = (
            {"persona": persona, **critique.model_dump(include={"score", "verdict", "detail"})}
            for persona, critique in sorted(critiques.items(), key=lambda pair: pair[1].score)
        )
        return Round(
            number=number,
            critiques=tuple(verdicts),
            rulings=tuple(rulings),
            changes=tuple(changes),
            objections=tuple(objections),
            tree=self._tree.model_dump(include={"features", "nodes", "default_outcome"}),
            findings=tuple(map(str, findings_in(self._tree, cases))),
            cases=len(cases),
            quiet_rounds=progress.quiet_rounds,
        )

    def _critiques(self, number: int) -> dict[str, roles.Critique]:
        """Asks every critic. The attackers' cases are saved even if another critic failed."""
        panel, cases = self._profile.panel, self._decision.cases()
        prompts = [roles.critic_prompt(one, self._prose, self._tree, cases) for one in panel]
        with self._workspace.progress() as show:
            show(f"Round {number}: {len(panel)} critics read the tree", None)
            replies = dict(zip(panel, self._model.ask_each(roles.Critique, prompts), strict=True))
        critiques = {name: one for name, one in replies.items() if isinstance(one, roles.Critique)}
        stamp: Json = {"first_seen_round": number, "run_id": self._progress.run_id}
        self._save(
            [
                TreeCase(
                    **test.model_dump(), status="proposed", source=f"{name}#r{number}", **stamp
                )
                for name, critique in critiques.items()
                for test in critique.proposed_tests
                if name in ATTACKERS
            ]
        )
        for reply in replies.values():
            if isinstance(reply, ModelError):
                raise reply
        return critiques

    def _add_proposals(self, critiques: dict[str, roles.Critique], number: int) -> Iterator[str]:
        """Adds the features and outcomes that critics proposed, and yields a line about each.

        A reverted addition is not tried again, or a critic could keep a run going for ever.
        """

        def start_trial(kind: Literal["feature", "outcome"], name: str, why: str) -> bool:
            tree = self._tree
            tried = [one.name for one in tree.growth if one.kind == kind]
            if name in (*tried, *(tree.features if kind == "feature" else tree.outcomes)):
                return False
            trial = Growth(kind=kind, name=name, why=why, round=number, status="on trial")
            self._tree = tree.updated(growth=[*tree.growth, trial])
            return True

        if critique := critiques.get("schema_critic"):
            for feature in critique.proposed_features:
                # A feature named like a function would shadow it, and calls to it would be refused.
                if feature.name not in FUNCTIONS and start_trial(
                    "feature", feature.name, feature.meaning
                ):
                    self._tree = _with_features(self._tree, [feature])
                    yield f"added the feature {feature.name}"
        if critique := critiques.get("outcome_critic"):
            for one in critique.proposed_outcomes:
                if start_trial("outcome", one.outcome, one.why):
                    self._tree = self._tree.updated(outcome_set=[*self._tree.outcomes, one.outcome])
                    yield f"added the outcome {one.outcome}"

    def _resolve_trials(self, added_by: int) -> list[str]:
        """Keeps each addition made up to round `added_by` if the tree uses it; reverts the rest."""
        tree = self._tree
        read = {name for condition in tree.conditions() for name in names_in(condition)}
        used = {"feature": read, "outcome": set(tree.used_outcomes)}
        due = [one for one in tree.growth if one.status == "on trial" and one.round <= added_by]
        for trial in due:
            trial.status = "kept" if trial.name in used[trial.kind] else "reverted"
        gone = [(trial.kind, trial.name) for trial in due if trial.status == "reverted"]
        self._tree = tree.updated(
            features=[name for name in tree.features if ("feature", name) not in gone],
            feature_schema=[f for f in tree.feature_schema if ("feature", f.name) not in gone],
            outcome_set=[name for name in tree.outcomes if ("outcome", name) not in gone],
        )
        return [f"reverted the {kind} {name}, which no node uses" for kind, name in gone]

    def _ending(self) -> Literal["plateau", "round_cap"] | None:
        if self._progress.quiet_rounds >= self._profile.quiet_rounds:
            return "plateau"
        return "round_cap" if self._progress.round >= self._cap else None

    def _save(self, found: Sequence[TreeCase] = ()) -> None:
        """Writes both files. The cases are reread first, since a person may be ratifying them."""
        cases = merged(self._decision.cases(), found)
        self._decision.write_cases(map(self._tree.scored, cases))
        write_file(self._decision.path, tree_text(self._tree))

    def _abort(self, before: Tree | None) -> None:
        """Restores the earlier tree, or deletes a new one. The cases stay for the next run."""
        if before:
            self._tree = before
            self._save()
        else:
            self._decision.path.unlink()


def _with_features(tree: Tree, features: Sequence[Feature]) -> Tree:
    schema = {feature.name: feature for feature in tree.feature_schema}
    for feature in features:
        schema.setdefault(feature.name, feature)
    names = list(dict.fromkeys([*tree.features, *schema]))
    return tree.updated(features=names, feature_schema=list(schema.values()))


def _revised(tree: Tree, arbitration: roles.Arbitration) -> Tree:
    """The arbiter's version of the tree.

    A node with an unchanged condition keeps its `rounds_survived`, sources and unknown keys.
    """
    known = {ast.dump(tree.condition_of(node)): node for node in tree.nodes}
    nodes = [Node(**node.model_dump(), rounds_survived=0) for node in arbitration.nodes]
    revised = tree.updated(nodes=nodes, default_outcome=arbitration.default_outcome)
    for index, node in enumerate([] if refused_conditions(revised) else nodes):
        if old := known.get(ast.dump(tree.condition_of(node))):
            noted = old if node.outcome == old.outcome else node
            nodes[index] = old.updated(
                outcome=node.outcome,
                rounds_survived=(old.rounds_survived or 0) + 1,
                sources=list(dict.fromkeys([*noted.sources, *node.sources])),
                critic_note=node.critic_note or noted.critic_note,
                gray_zone=noted.gray_zone if node.gray_zone is None else node.gray_zone or None,
            )
    return revised.updated(nodes=nodes)


def _objections(tree: Tree, revised: Tree, cases: Sequence[TreeCase]) -> Iterator[str]:
    if refused := refused_conditions(revised):
        yield from (finding.message for finding in refused)
        return
    allowed = {*tree.outcomes, *(case.expected for case in cases if case.status == "ratified")}
    yield from (f"{o!r} is not a listed outcome" for o in revised.used_outcomes if o not in allowed)
    for number, case in enumerate(cases, 1):
        if case.status == "ratified" and tree.agrees(case) and not revised.agrees(case):
            yield f"it breaks ratified case {number}, {case.expected!r} on {json_of(case.input)}"
    for source, rule in roles.numbered(tree.hard_constraints).items():
        held, holds = (any(source in node.sources for node in t.nodes) for t in (tree, revised))
        if held and not holds:
            yield f"it drops every node that upholds {source} ({rule})"
