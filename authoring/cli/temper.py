"""`trigmine temper`: freeze a skill's decisions into trees, and review, check and export them."""

from functools import partial
from statistics import fmean
from typing import Any

import click

from authoring.cli import terminal
from authoring.cli.options import (
    command_line,
    complete_skill,
    json_option,
    mining_options,
    project_options,
    skill_argument,
)
from authoring.cli.router_options import model_options
from authoring.json_output import Json
from authoring.project import Project
from authoring.temper.options import PROFILES, Gate, Match
from authoring.temper.results import Round, TemperRun, TreeCheck
from authoring.temper.signoff import SignOff
from authoring.wording import plural, shortened, visible

_GATES: dict[str, Gate] = {"c": "continue", "s": "stop", "a": "abort"}
_ENDINGS = {
    "plateau": "The scores have stopped improving.",
    "round_cap": "That was the last round allowed.",
    "stop": "Stopped.",
    "abort": "Aborted. The tree is as it was before the run; the proposed cases are kept.",
}
_RULINGS = {
    "y": "label is right",
    "t": "tree is right",
    "o": "other",
    "r": "reject",
    "s": "skip",
    "u": "undo",
    "q": "finish",
}

_cases_option = click.option("--cases", metavar="FILE", help="The cases, if not beside the tree.")
_match_option = click.option(
    "--match",
    type=click.Choice(("exact", "label")),
    help="Compare whole outcomes, or their first words (default: as the tree says, else exact).",
)
_target = partial(click.argument, "target", shell_complete=complete_skill)


@click.group()
def temper() -> None:
    """Freeze a skill's decisions into a readable, tested tree.

    To try it without a model, in the demo's folder: trigmine temper review task-audit
    """
    click.get_current_context().with_resource(terminal.unwinding_on_signals())


@temper.command(short_help="Rank the skills by how much a tree would help.")
@skill_argument("skill", required=False)
@model_options
@json_option()
@mining_options
def audit(project: Project, skill: str | None, yes: bool, as_json: bool, **options: Any) -> None:
    """Have a model judge SKILL, or every skill, once. Exits with 1 if some were not judged."""
    report = project.temper_audit(skill, yes=terminal.consent(yes, "name one skill"), **options)
    if as_json:
        terminal.print_json(report.to_dict())
    else:
        best = report.skills[0]
        titles = ["skill", "verdict", "requests", "top finding", "fix"]
        rows = [
            [r.skill, r.verdict, f"{r.requests or 0:,}", shortened(r.top_finding), shortened(r.fix)]
            for r in report.skills
        ]
        for line in (titles, *rows) if best.requests is None else ():
            del line[2]
        terminal.print_rows(terminal.out(), [(title, "left") for title in titles], rows)
        if report.unjudged:
            terminal.say(f"Not judged: {', '.join(report.unjudged)}")
        if best.verdict == "temper":
            terminal.say(f"The best to start with `trigmine temper run` is {best.skill}.")
    if report.unjudged:
        raise SystemExit(1)


@temper.command(short_help="Draft a tree, and let critics and an arbiter improve it.")
@skill_argument("skill")
@click.option(
    "--profile",
    type=click.Choice([*PROFILES]),
    default="standard",
    help="How many rounds and critics (default standard).",
)
@click.option("--rounds", metavar="N", type=click.IntRange(min=1), help="Fewer than the profile's.")
@click.option("--decision", metavar="FN_NAME", help="Which of the skill's trees, or a new one.")
@click.option("--constraint", "constraints", multiple=True, help="A hard rule. Repeatable.")
@click.option("--schema", metavar="FILE", help="Features to start with, as a JSON Schema.")
@click.option("--cases", metavar="FILE", help="Cases to start with, such as ratified examples.")
@_match_option
@click.option("--unattended", is_flag=True, help="Do not ask after each round.")
@model_options
@json_option()
@project_options
def run(
    project: Project, skill: str, unattended: bool, yes: bool, as_json: bool, **options: Any
) -> None:
    """Build SKILL's tree, starting from its current one, if any. A run that was killed resumes.

    Exits with 1 if the tree that it ends with fails `temper check`.
    """
    result = project.temper_run(
        skill,
        on_round=None if as_json else _print_round,
        gate=_ask_gate if terminal.is_interactive() and not (unattended or as_json) else None,
        yes=terminal.consent(yes, "lower --rounds, or use --profile quick"),
        **options,
    )
    if as_json:
        terminal.print_json(result.to_dict())
    else:
        _print_ending(result, skill)
    if not result.passed:
        raise SystemExit(1)


def _print_round(result: Round) -> None:
    scores = f"lowest {min(result.scores):.2g}, mean {fmean(result.scores):.1f}"
    quiet = (
        f"; {plural(result.quiet_rounds, 'round')} without improvement"
        if result.quiet_rounds
        else ""
    )
    title = f"Round {result.number}: {scores}; {plural(result.cases, 'case')}{quiet}"
    _print_table(
        title,
        [
            [c["persona"], f"{c['score']:.2g}/10", c["verdict"], c["detail"]]
            for c in result.critiques
        ],
    )
    _print_table("Arbiter", [[r["persona"], r["decision"], r["rationale"]] for r in result.rulings])
    _print_table("Revision not adopted", [[why] for why in result.objections])
    _print_table("Features and outcomes", [[change] for change in result.changes])
    _print_tree(result.tree)
    _print_table("Found by running it", [[finding] for finding in result.findings])


def _ask_gate(result: Round) -> Gate:
    from authoring.cli.prompts import ask_key

    terminal.say()
    return _GATES[ask_key("Continue, stop and review, or abort?", _GATES)]


def _print_ending(result: TemperRun, skill: str) -> None:
    terminal.say()
    terminal.say(f"{_ENDINGS[result.ending]} {plural(result.calls, 'call')} made.")
    if result.check:
        _print_check(result.check)
        if result.behaviour_changes == ():
            terminal.say("It decides as it did before the run, on every case and value tried.")
        rows = [
            [
                f"{change.before or '(raises)'} → {change.after or '(raises)'}",
                _format_input(change.input),
            ]
            for change in result.behaviour_changes or ()
        ]
        _print_table("What it now decides differently", rows)
        terminal.line(f"Next: {command_line('temper', 'review', skill)}")


@temper.command(short_help="Sign off a tree, and rule on its cases. No model.")
@_target(metavar="SKILL|TREE.json")
@click.option("--revisit", is_flag=True, help="Also offer the cases that were ruled on.")
@json_option()
@project_options
def review(project: Project, target: str, revisit: bool, as_json: bool) -> None:
    """Read the schema, outcomes and gray zones; then rule on each case, disagreements first.

    With --json, or without a terminal, it lists the cases and changes nothing.
    """
    sign_offs = project.temper_review(target, revisit=revisit)
    if as_json:
        terminal.print_json(sign_offs.to_dict())
        return
    for sign_off in sign_offs:
        _print_summary(sign_off)
        if terminal.is_interactive():
            _ask_rulings(sign_off)
        else:
            for number, case in enumerate(sign_off.to_dict()["cases"], 1):
                _print_case(case, number, len(sign_off.cases))
    terminal.say()
    for sign_off in sign_offs:
        if saved := sign_off.write():
            path = project.workspace.show_path(sign_off.decision.cases_path)
            terminal.line(f"Saved {plural(saved, 'ruling')} in {path}")
    report = project.temper_check(target)
    for tree in report.trees:
        _print_check(tree)
    if report.passed:
        terminal.line(f"Next: {command_line('temper', 'export', target, '--output', 'tempered')}")
    else:
        terminal.say("Next: edit the tree, or have `trigmine temper run` revise it.")


def _print_summary(sign_off: SignOff) -> None:
    tree = sign_off.tree
    features = [
        [name, " or ".join(feature["type"][:-1]), feature.get("description", "")]
        for name, feature in sign_off.schema["properties"].items()
    ]
    _print_table(f"Features of {tree.fn_name}", features)
    _print_table("Outcomes", [[", ".join(tree.outcomes)]])
    _print_tree(tree.model_dump())
    _print_table("Hard constraints", [[rule] for rule in tree.hard_constraints])
    growth = [[g.status, f"{g.kind} {g.name}", f"round {g.round}", g.why] for g in tree.growth]
    _print_table("What the critics added", growth)
    zones = [[str(n), node.gray_zone] for n, node in enumerate(tree.nodes, 1) if node.gray_zone]
    _print_table("Gray zones, by node", zones)
    if not sign_off.cases:
        terminal.print_heading(terminal.out(), "No case awaits a ruling.")


def _ask_rulings(sign_off: SignOff) -> None:
    import questionary

    from authoring.cli.prompts import ask_key

    while case := sign_off.next():
        shown = sign_off.tree.scored(case).to_dict()
        _print_case(shown, sign_off.answered + 1, len(sign_off.cases))
        predicted = shown["tree_prediction"]
        is_offered = {"y": case.expected, "t": predicted and not shown["agrees"]}
        keys = {key: text for key, text in _RULINGS.items() if is_offered.get(key, True)}
        terminal.say("  ".join(f"{key} {text}" for key, text in keys.items()), "dim", indent=2)
        match ask_key("Your ruling?", keys):
            case "y":
                sign_off.ratify(case)
            case "t":
                sign_off.ratify(case, predicted)
            case "o":
                choices = [questionary.Choice(visible(o), o) for o in sign_off.tree.outcomes]
                sign_off.ratify(case, questionary.select("Which?", choices).unsafe_ask())
            case "r":
                sign_off.reject(case)
            case "s":
                sign_off.skip(case)
            case "u":
                sign_off.undo()
            case "q":
                return


def _print_case(case: Json, number: int, count: int) -> None:
    rows = [
        ["input", _format_input(case["input"])],
        ["label", case.get("expected") or "(none)"],
        ["tree", case["tree_prediction"] or "(raises)"],
        *([key, str(case[key])] for key in ("rationale", "source") if case.get(key)),
    ]
    dispute = ": label and tree disagree" if case["agrees"] is False else ""
    _print_table(f"Case {number} of {count}{dispute}", rows)


@temper.command(short_help="Check trees and run their cases. No model.")
@_target(metavar="[TREE.json|SKILL]", required=False)
@_cases_option
@_match_option
@json_option()
@project_options
def check(
    project: Project, target: str | None, cases: str | None, match: Match | None, as_json: bool
) -> None:
    """Check a tree, a skill's trees, or every skill's, and run their cases.

    Exits with 1 if a condition is refused or can raise, a node can never be reached, or a
    ratified case fails.
    """
    report = project.temper_check(target, cases=cases, match=match)
    if as_json:
        terminal.print_json(report.to_dict())
    else:
        for tree in report.trees:
            _print_check(tree)
    if not report.passed:
        raise SystemExit(1)


def _print_check(tree: TreeCheck) -> None:
    terminal.line(f"{'PASS' if tree.passed else 'FAIL'}  {tree.path}", "bold")
    for finding in tree.findings:
        terminal.say(f"{finding.severity}: {finding}", indent=2)
    for status in ("ratified", "proposed"):
        if cases := [case for case in tree.cases if case["status"] == status]:
            agreeing = sum(bool(case["agrees"]) for case in cases)
            gates = "" if status == "ratified" else " (these cannot fail the check)"
            count = plural(len(cases), f"{status} case")
            terminal.say(f"The tree agrees with {agreeing} of {count}{gates}.", indent=2)


@temper.command(short_help="Write the Agent Skill folder. No model, unless --woven.")
@_target(metavar="TREE.json|SKILL")
@click.option("--output", "-o", metavar="DIR", required=True, help="Where the folder goes.")
@_cases_option
@_match_option
@click.option("--woven", is_flag=True, help="Have a model rewrite the skill's own prose.")
@model_options
@json_option()
@project_options
def export(project: Project, target: str, yes: bool, as_json: bool, **options: Any) -> None:
    """Write a tree, or all of a skill's, as a skill whose decisions are plain Python.

    A skill keeps its name, so it goes to DIR/NAME unless DIR has that name. No file is replaced
    without a yes.
    """
    overwrite = terminal.may_overwrite(yes)
    consent = terminal.consent(yes, "leave out --woven")
    exported = project.temper_export(target, overwrite=overwrite, yes=consent, **options)
    if as_json:
        terminal.print_json(exported.to_dict())
    else:
        terminal.line(f"Wrote {project.workspace.show_path(exported.folder)}", "bold")
        for name in exported.files:
            terminal.line(f"  {name}")


def _print_tree(tree: Json) -> None:
    rows = [[str(n), one["condition"], one["outcome"]] for n, one in enumerate(tree["nodes"], 1)]
    _print_table("Tree", [*rows, ["", "otherwise", tree["default_outcome"]]])


def _print_table(title: str, rows: list[list[str]]) -> None:
    if rows:
        terminal.print_heading(terminal.out(), title)
        terminal.print_rows(terminal.out(), [("", "left")] * len(rows[0]), rows)


def _format_input(values: Json) -> str:
    given = (f"{name}={value!r}" for name, value in values.items() if value is not None)
    return ", ".join(given) or "nothing is known"
