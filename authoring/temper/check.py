"""Checks a tree without a model, by trying generated inputs and by running its cases."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from authoring.files import FileError
from authoring.json_output import Json
from authoring.temper.conditions import ConditionError, Values
from authoring.temper.decisions import TreeFile, decisions_in, find_subject
from authoring.temper.options import Match
from authoring.temper.probes import ConditionResult, InputPredicate, Probes, names_in, result_of
from authoring.temper.results import BehaviourChange, TreeCheck, TreeFinding, TreeReport
from authoring.temper.trees import Tree, TreeCase, json_of
from authoring.wording import shortened
from authoring.workspace import Workspace
from miner.errors import Severity, TrigmineError


def check_target(
    workspace: Workspace, target: str | Path | None, cases: str | Path | None, match: Match | None
) -> TreeReport:
    if target is not None:
        decisions = find_subject(workspace, target, cases, match).decisions
        return TreeReport(tuple(check_decision(workspace, one) for one in decisions))
    if cases is not None:
        raise TrigmineError("--cases applies to one tree. Name that tree's file too.")
    report = check_skills(workspace, None, match)
    if not report.trees:
        raise TrigmineError("No skill has a tree. To see which need one: trigmine temper audit")
    return report


def check_skills(
    workspace: Workspace, skill: str | Path | None = None, match: Match | None = None
) -> TreeReport:
    """Checks the trees, if any, of one skill or of all. An unreadable file becomes a finding."""
    checks: list[TreeCheck] = []
    for one in workspace.catalog.skills.values() if skill is None else [workspace.skill(skill)]:
        try:
            for found in decisions_in(one.folder):
                checks.append(
                    check_decision(workspace, replace(found, tree=found.tree.matching(match)))
                )
        except FileError as error:
            finding = TreeFinding("unreadable", None, str(error))
            checks.append(TreeCheck(workspace.show_path(one.folder), None, (finding,), ()))
    return TreeReport(tuple(checks))


def check_decision(workspace: Workspace, decision: TreeFile) -> TreeCheck:
    tree, cases = decision.tree, decision.cases()
    if findings := refused_conditions(tree):
        scored = [case.updated(tree_prediction=None, agrees=None) for case in cases]
    else:
        scored = [tree.scored(case) for case in cases]
        findings = findings_in(tree, cases)
    if not cases:
        message = f"it has no cases in {workspace.show_path(decision.cases_path)}, so none was run"
        severity: Severity = "error" if decision.are_cases_named else "warning"
        findings.append(TreeFinding("no_cases", None, message, severity))
    elif all(case.status != "ratified" for case in cases):
        message = "no case is ratified, so none can fail"
        findings.append(TreeFinding("none_ratified", None, message, "warning"))
    rows = (case.to_dict() | {"expected": case.expected, "status": case.status} for case in scored)
    return TreeCheck(workspace.show_path(decision.path), tree.fn_name, tuple(findings), tuple(rows))


def refused_conditions(tree: Tree) -> list[TreeFinding]:
    findings = []
    for number, node in enumerate(tree.nodes, 1):
        try:
            tree.condition_of(node)
        except ConditionError as error:
            condition = f"`{shortened(node.condition, 120)}`"
            message = f"{condition} is refused: {error}"
            findings.append(TreeFinding("refused", number, message, evidence=condition))
    return findings


def require_allowed(decision: TreeFile) -> None:
    if refused := refused_conditions(decision.tree):
        raise FileError(f"{refused[0]}. Rewrite it. Nothing was changed.", decision.path)


def findings_in(tree: Tree, cases: Sequence[TreeCase]) -> list[TreeFinding]:
    return [*_node_findings(tree, cases), *_case_findings(tree, cases)]


def _case_findings(tree: Tree, cases: Sequence[TreeCase]) -> Iterator[TreeFinding]:
    for number, case in enumerate(cases, 1):
        if case.status == "ratified" and not tree.agrees(case):
            has_crashed = isinstance(result := tree.decide(case.input), Exception)
            gives = f"raises ({result})" if has_crashed else f"gives {json_of(result)}"
            hint = "; it passes with --match label" if tree.matching("label").agrees(case) else ""
            expected, values = json_of(case.expected), shortened(json_of(case.input))
            given = "an error" if has_crashed else json_of(result)
            yield TreeFinding(
                "case_crashes" if has_crashed else "case_fails",
                None,
                f"ratified case {number} expects {expected}, but the tree {gives} "
                f"on {values}{hint}",
                evidence=f"{values} → {given}, not {expected}",
            )


def _node_findings(tree: Tree, cases: Sequence[TreeCase]) -> Iterator[TreeFinding]:
    probes, conditions = Probes([tree], cases), tree.conditions()
    if not conditions:
        yield TreeFinding("no_nodes", None, "it has no nodes, so it decides nothing", "warning")
    for index, node in enumerate(tree.nodes):
        number = index + 1
        # The cases are not searched: a proposed case may hold a value of the wrong type.
        crash = probes.search(_reaching(conditions, index, "raises"), in_cases=False)
        if crash.found is not None:
            read = {k: v for k, v in crash.found.items() if k in names_in(conditions[index])}
            values = shortened(json_of(read))
            message = f"its condition raises on {values}; guard against that"
            yield TreeFinding("can_raise", number, message, evidence=values)
        firing = _reaching(conditions, index, True)
        reach = need = probes.search(firing)
        if reach.found is not None:
            need = probes.search([*firing, _other_than(node.outcome, tree, number)])
        if not (crash.is_complete and need.is_complete):
            message = "it has too many combinations of values to try them all"
            yield TreeFinding("search_cut_short", number, message, "warning")
        elif reach.found is None and probes.inexact & names_in(conditions[index]):
            yield TreeFinding("unreachable", number, "no value tried reaches it", "warning")
        elif reach.found is None:
            holds = probes.search(firing[:1]).found is not None
            why = "earlier nodes take all its inputs" if holds else "its condition never holds"
            yield TreeFinding("unreachable", number, f"it can never be reached: {why}")
        elif need.found is None:
            message = "removing it changes no outcome on the values tried"
            yield TreeFinding("redundant", number, message, "warning")


def covering_inputs(tree: Tree) -> list[Json]:
    """An input for each node that can be reached, plus the empty input."""
    probes, conditions = Probes([tree]), tree.conditions()
    searches = (probes.search(_reaching(conditions, i, True)) for i in range(len(conditions)))
    return [*(search.found for search in searches if search.found), {}]


def behaviour_changes(old: Tree, new: Tree, cases: Sequence[TreeCase]) -> Iterator[BehaviourChange]:
    """Each case whose outcome changed, then an example input for each other change of outcome."""
    shown = set()
    for case in cases:
        if (before := old.predict(case.input)) != (after := new.predict(case.input)):
            shown.add((before, after))
            yield BehaviourChange(case.input, before, after)
    probes = Probes([old, new], cases)
    olds, news = ([*tree.conditions(), ast.Constant(True)] for tree in (old, new))
    old_texts, new_texts = ([*map(ast.dump, conditions)] for conditions in (olds, news))
    was, now = ([*(node.outcome for node in t.nodes), t.default_outcome] for t in (old, new))
    for (i, before), (j, after) in product(enumerate(was), enumerate(now)):
        is_shadowed = old_texts[i] in new_texts[:j] or new_texts[j] in old_texts[:i]
        if before == after or (before, after) in shown or is_shadowed:
            continue
        firing, *passed = _reaching(olds, i, True)
        found = probes.search([firing, *_reaching(news, j, True), *passed]).found
        if found is not None:
            shown.add((before, after))
            yield BehaviourChange(found, old.predict(found), new.predict(found))


def _reaching(
    conditions: list[ast.expr], index: int, result: ConditionResult
) -> list[InputPredicate]:
    """Predicates for an input that reaches node `index` and makes its condition give `result`.

    Earlier nodes that read the same features are tested first, as they prune the search soonest.
    """
    own = names_in(conditions[index])
    earlier = sorted(conditions[:index], key=lambda other: own.isdisjoint(names_in(other)))

    def falls_through(condition: ast.expr) -> InputPredicate:
        return lambda values: result_of(condition, values) is not True

    return [
        lambda values: result_of(conditions[index], values) == result,
        *map(falls_through, earlier),
    ]


def _other_than(outcome: str, tree: Tree, start: int) -> InputPredicate:
    """A predicate: the nodes from `start` on give another outcome. Any that raises is skipped."""
    rest = list(zip(tree.nodes, tree.conditions(), strict=True))[start:]

    def differs(values: Values) -> bool:
        holding = (node.outcome for node, test in rest if result_of(test, values) is True)
        return next(holding, tree.default_outcome) != outcome

    return differs
