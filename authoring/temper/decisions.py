"""Where a skill keeps its trees and their cases, and the order in which they are called."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from pydantic import BaseModel

from authoring.catalog.folders import SKILL_FILE
from authoring.catalog.skills import Skill, load_skill
from authoring.files import FileError, load_json, read_text, write_file
from authoring.temper.options import Match
from authoring.temper.trees import (
    Texts,
    Tree,
    TreeCase,
    cases_text,
    merged,
    read_cases,
    read_examples,
    read_tree,
)
from authoring.validation import validated
from authoring.workspace import Workspace
from miner.errors import TrigmineError

OWN_FOLDER = "temper"
ORIGINAL = Path("assets", "original.md")  # the prose that an export replaced
# A skill exported into its own folder has two copies of a tree. The first folder here wins.
_TREE_FOLDERS = (OWN_FOLDER, ".", "output", "assets")
_SPEC_SHAPE = 'A spec lists its trees, as in {"decisions": [{"tree": "route.tree.json"}]}.'


@dataclass(frozen=True, slots=True)
class TreeFile:
    tree: Tree
    path: Path
    cases_path: Path  # the file may not exist yet
    are_cases_named: bool = False  # the user named the file with --cases, so only it is read
    ratified: tuple[TreeCase, ...] = ()  # from a spec

    def cases(self) -> list[TreeCase]:
        if self.are_cases_named:
            return read_examples(self.cases_path)
        stored = read_cases(self.cases_path) if os.path.lexists(self.cases_path) else []
        examples = (case.updated(status="proposed") for case in self.tree.proposed_examples)
        return merged(stored, [*self.ratified, *examples])

    def write_cases(self, cases: Iterable[TreeCase]) -> None:
        write_file(self.cases_path, cases_text(cases))


@dataclass(frozen=True, slots=True)
class Subject:
    """What a command was pointed at: a skill's decisions, or trees that have no skill."""

    decisions: list[TreeFile]  # in the order in which they are called
    skill: Skill | None
    prose_path: Path | None
    description: str | None = None


class _Entry(BaseModel):
    tree: str
    module: str | None = None
    ratified: str | None = None
    consumes: Texts = []


class _Spec(BaseModel):
    decisions: list[_Entry]
    description: str | None = None
    original_skill: str | None = None
    generative_steps: Texts = []


def tree_files(folder: Path) -> list[Path]:
    patterns = ("tree.json", "[!.]*.tree.json")
    return [
        p for place in _TREE_FOLDERS for one in patterns for p in sorted((folder / place).glob(one))
    ]


def decision_at(path: Path, tree: Tree | None = None, module: str | None = None) -> TreeFile:
    tree = tree or read_tree(path)
    stem = path.name.removesuffix(".json").removesuffix("tree").rstrip(".")
    own = f"{stem}.validation.jsonl".lstrip(".")
    names = (own, f"{module or tree.fn_name}.validation.jsonl")
    found = (path.parent / place / name for place in _TREE_FOLDERS[1:] for name in names)
    return TreeFile(tree, path, next(filter(os.path.lexists, found), path.with_name(own)))


def decisions_in(folder: Path) -> list[TreeFile]:
    by_name: dict[str, TreeFile] = {}
    for decision in map(decision_at, tree_files(folder)):
        by_name.setdefault(decision.tree.fn_name, decision)
    if (spec := folder / "spec.json").is_file() and by_name and _is_spec(spec):
        by_name |= {one.tree.fn_name: one for one in _read_spec(spec).decisions}
    return _in_calling_order(by_name.values())


def find_subject(
    workspace: Workspace, target: str | Path, cases: str | Path | None, match: Match | None
) -> Subject:
    """`target` is a skill, a tree's file, a folder of trees, or a spec.json that lists several."""
    path = workspace.locate(target)
    if path.suffix.lower() == ".json":
        found = (
            _read_spec(path) if _is_spec(path) else _subject_in([decision_at(path)], path.parent)
        )
    elif str(target) not in workspace.skill_names and tree_files(path):
        found = _subject_in(decisions_in(path), path)
    else:
        skill = workspace.skill(target)
        found = Subject(decisions_in(skill.folder), skill, prose_path(skill.folder))
        if not found.decisions:
            raise TrigmineError(
                f"{skill.id} has no tree. To make one: trigmine temper run {skill.id}"
            )
    decisions = [replace(one, tree=one.tree.matching(match)) for one in found.decisions]
    if cases is not None:
        if len(decisions) > 1:
            raise TrigmineError(f"{target} has several trees. With --cases, name one tree's file.")
        decisions[0] = replace(
            decisions[0], cases_path=workspace.locate(cases), are_cases_named=True
        )
    return replace(found, decisions=decisions)


def prose_path(folder: Path) -> Path | None:
    names = (ORIGINAL, SKILL_FILE, SKILL_FILE.lower())
    return next((folder / name for name in names if (folder / name).is_file()), None)


def prose_of(skill: Skill) -> str:
    return read_text(prose_path(skill.folder) or skill.path)


def _in_calling_order(decisions: Iterable[TreeFile]) -> list[TreeFile]:
    by_name = {decision.tree.fn_name: decision for decision in decisions}
    needs = {name: [n for n in d.tree.consumes if n in by_name] for name, d in by_name.items()}
    try:
        return [by_name[name] for name in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        circle = error.args[1]
        raise FileError(
            f"`consumes` forms a cycle ({' → '.join(circle)}). Remove one of these.",
            by_name[circle[0]].path,
        ) from error


def _subject_in(decisions: list[TreeFile], folder: Path) -> Subject:
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (`resolve` would rename a symlink)
    if folder.name in _TREE_FOLDERS and (folder.parent / SKILL_FILE).is_file():
        folder = folder.parent
    skill = load_skill(folder)
    return Subject(decisions, skill if skill.block else None, prose_path(folder))


def _is_spec(path: Path) -> bool:
    data = load_json(path, FileError, "Name a tree's file.")
    return isinstance(data, dict) and "decisions" in data and "nodes" not in data


def _read_spec(path: Path) -> Subject:
    spec = validated(_Spec, load_json(path, FileError, _SPEC_SHAPE), path, _SPEC_SHAPE)
    if not spec.decisions:
        raise FileError(f"it lists no decision. {_SPEC_SHAPE}", path)
    pairs = [
        (entry, decision_at(path.parent / entry.tree, None, entry.module))
        for entry in spec.decisions
    ]
    functions = {entry.module: decision.tree.fn_name for entry, decision in pairs}
    decisions = []
    for entry, decision in pairs:
        consumes = [functions.get(name, name) for name in entry.consumes] or decision.tree.consumes
        steps = spec.generative_steps or decision.tree.generative_steps
        tree = decision.tree.updated(consumes=consumes, generative_steps=steps)
        ratified = read_examples(path.parent / entry.ratified) if entry.ratified else ()
        decisions.append(replace(decision, tree=tree, ratified=tuple(ratified)))
    original = path.parent / (spec.original_skill or "")
    folder = original.parent if original.name.lower() == SKILL_FILE.lower() else path.parent
    return replace(_subject_in(_in_calling_order(decisions), folder), description=spec.description)
